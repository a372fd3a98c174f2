"""English word lists used by the scorers."""


def _split_words(text: str) -> frozenset[str]:
    return frozenset(text.split())


def _enumerate_words(text: str, start: int = 1, step: int = 1) -> dict[str, int]:
    """Map each word in `text` to `start + step * index`. Spellings joined by `/` share a number."""
    return {
        spelling: start + step * index
        for index, word in enumerate(text.split())
        for spelling in word.split("/")
    }


ARTICLES = _split_words("a an the")
COPULAS = _split_words("is are was were be it's that's")
NEGATIONS = _split_words("not no never cannot none neither nor nobody nothing without")
FUNCTION_WORDS = (
    ARTICLES
    | COPULAS
    | _split_words("""
    about above across after again against all along already also although am among and another any anyone
    around as at because been before behind being below besides between both but by can could did do does
    down due during each either else even every everyone everything few finally for from further had has
    have having he her here hers him his how however i if in instead into it its itself just let many may me
    meanwhile might mine more most much must my next now of off on once only onto or other others otherwise
    our ours out over overall own per please plus rather same shall she should since so some someone still
    such than that their theirs them then there therefore these they this those though through thus to too
    toward towards under unless until up upon us very via we what when where whereas whether which while who
    whom whose why will with within would yet you your yours
    """)
)
HEDGES = _split_words("or either maybe perhaps possibly between alternatively")
# Words that negate without "not".
DENIALS = _split_words("""
    avoid ban barred cancel closed decline delay deny except exclude fail forbid free halt impossible
    instead lack little miss off only pending postpone prevent prohibit rather refrain refuse reject
    remain skip stop suspend unable unavailable unchanged unless until void yet
""")
SMALL_TALK = _split_words("""
    afternoon bye cheers congratulations dear doing evening fine glad good goodbye great greetings happy hello
    help hey hi hope morning nice pleasure regards sincerely sorry sure thank thanks today welcome well
""")
# Words that specify the form of an answer and carry no topic.
INSTRUCTION_WORDS = _split_words("""
    answer avoid brief bullet describe exactly explain following give keep least line mention paragraph point
    prompt question repeat repetition reply respond response return rewrite say sentence short summarise
    summarize summary tell text token tone use word write
""")
# After "not", these form an idiom instead of a negation.
NEGATION_IDIOMS = _split_words("earlier forget hesitate just later least less miss more only worries worry")
TITLES = _split_words("colleagues dr madam miss mr mrs ms prof sir")
# Words that often start a sentence or heading, where capitalization does not indicate a name.
COMMON_INITIAL_WORDS = _split_words("""
    access action ahead allow apart ask attention based bear began begin beware bring budget business buy
    call cause caused check claim claims close closed collect come contact cost costs crew current customer
    data date dates day deadline delivery demand department details direct director due email end ensure
    entry event expect extra fee fees final finance find fix folks follow friends funds get given go goal
    goods great guests guys head heads help hire hold hours issue issues items join keep key kindly last
    late later lead leave led like list location look lots luckily main make manager meet member members
    memo money moving need new news night note notice office oh ok okay open order orders overview owner
    owners pack pay people pick place plan plans price prices problem project quick reach read refund
    remember reminder repairs report result return returns revenue review right risk room run sadly sales
    seat seats see send service sign site soon sorry space staff start starts status stay stock store
    subject supply support take talk task team teams things tickets time tomorrow tonight topic total
    training travel try type unit update users using value venue visit watch week weekend work workers worth
    year yes yesterday
""")
ANTONYMS = tuple(
    tuple(_split_words(side) for side in pair.split("|"))
    for pair in (
        "increase rise rose raise grow grew boost higher | decrease fall fell drop reduce lower decline cut",
        "accept approve agree | reject refuse decline deny disagree",
        "include | exclude",
        "succeed pass | fail",
        "enable allow | disable forbid prohibit",
        "improve better | worsen worse",
        "maximum maximize | minimum minimize",
        "earlier early | later late",
        "cheap cheaper affordable | expensive",
        "fast faster quick | slow slower",
        "easy simple | difficult",
        "profit gain win won | loss lose lost",
        "ascending | descending",
        "mandatory | optional",
    )
)

MONTHS = _enumerate_words(
    "january/jan february/feb march/mar april/apr may june/jun july/jul august/aug september/sep/sept "
    "october/oct november/nov december/dec"
)
WEEKDAYS = _split_words("monday tuesday wednesday thursday friday saturday sunday")
CARDINALS = _enumerate_words(
    "zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen sixteen "
    "seventeen eighteen nineteen",
    start=0,
) | _enumerate_words("twenty thirty forty fifty sixty seventy eighty ninety", start=20, step=10)
ORDINALS = _enumerate_words(
    "first second third fourth fifth sixth seventh eighth ninth tenth eleventh twelfth thirteenth fourteenth "
    "fifteenth sixteenth seventeenth eighteenth nineteenth twentieth"
) | {"thirtieth": 30}
SCALES = {"dozen": 12, "hundred": 100, "thousand": 10**3, "million": 10**6, "billion": 10**9}
