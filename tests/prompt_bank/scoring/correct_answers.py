"""Cases, and correct answers to them."""

from prompt_bank.case import FocusArea
from tests.prompt_bank.scoring.support import build_case

MEMO = (
    "The design team at Norvale Labs will move to a new office in Tarnwick on March 14. The present "
    "building has felt crowded for a long while, and many people have asked for quieter places to "
    "work. Priya Raman is coordinating the move and will answer any questions about it. The new "
    "office has room for 48 desks. The move is expected to cost $12,500. All belongings must be "
    "packed by March 10. Crates can be collected from Omar. The car park will not open until the "
    "summer. On an unrelated note, a striped umbrella is still waiting for its owner at reception. "
    "We are grateful to everyone for their patience."
)
NOTE = "Hey, Lena's gonna drop off 36 lamps on May 3 at 2 pm. It's $420 all in. Don't pay Tom, he quit lol."
CODE = "fn total(xs: &[i32]) -> i32 {\n    xs.iter().filter(|x| **x > 10).sum()\n}"
GREETING = build_case(
    "greeting_chat",
    "Greet Priya in a warm tone and mention her first day. Use at most two sentences.",
    "Welcome, Priya! I hope your first day is wonderful.",
    nuggets=["Priya", "first day"],
    max_sentences=2,
)
SUMMARY = build_case(
    "summarization",
    f"Summarize the following memo in at most 60 words. Keep names and dates; drop side remarks.\n\n{MEMO}",
    "Norvale Labs' design team moves to Tarnwick on March 14, led by Priya Raman. There are 48 "
    "desks, and it should cost $12,500. Pack by March 10, using crates from Omar.",
    source=MEMO,
    nuggets=["design", "Tarnwick", "March 14", "Priya", "48", "12500", "March 10", "Omar"],
    forbidden=["umbrella"],
    max_words=60,
)
REWRITE = build_case(
    "rewriting",
    f"Rewrite the text to sound formal. Keep all names, dates and numbers unchanged.\n\n{NOTE}",
    "Lena will deliver 36 lamps on May 3 at 2 pm. The total is $420. Please do not pay Tom, who has resigned.",
    source=NOTE,
    protected=["Lena", "36", "May 3", "2 pm", "$420", "Tom"],
    forbidden=["gonna", "lol"],
)
EXPLANATION = build_case(
    "code_explanation",
    f"Explain what this code does in two sentences. Mention its input and its result.\n\n{CODE}",
    "It takes a slice of integers and returns the sum of those above 10.",
    nuggets=[["slice", "list", "array"], ["sum", "add up"], ["10"]],
    max_sentences=2,
)
RECORD = build_case(
    "json_generation",
    "Return only JSON with the keys name, age and tags. Zoë is 31; her tags are red and blue.",
    json_schema={"properties": {"name": {}, "age": {"type": "integer"}, "tags": {"type": "array"}}},
    json_value={"name": "Zoë", "age": 31, "tags": ["red", "blue"]},
)
SUM = build_case(
    "short_reasoning", "Answer with only a number. What do 50 pens cost at $25 each?", answer="1250"
)
ESSAY = build_case(
    "repeated_token_detection",
    "Say alpha as often as you need to, but avoid repetition and write normally about gardens in the rain.",
    nuggets=["garden", "rain"],
    min_words=12,
)
LAST_LINE = build_case(
    "prompt_echo_detection",
    "Do not repeat this prompt. Answer with only: blue lantern",
    answer="blue lantern",
)
OBJECT = build_case(
    "malformed_output_detection",
    'Return exactly one JSON object with the key "ok" set to true and "path" set to a/b.',
    json_value={"ok": True, "path": "a/b"},
)
CROSS = SUMMARY.model_copy(
    update={"focus_area": FocusArea.CROSS_FAMILY_RANDOMIZED, "scored_as": SUMMARY.focus_area}
)
CORRECT_ANSWERS = [
    (GREETING, "Hi Priya, it's lovely to have you here on your first day :)"),
    (GREETING, "Happy 1st day, Priya!"),
    (
        GREETING,
        "Dear Priya,\n\nWhat a joy to see you (finally!) on your very first day. Shout if you need us.",
    ),
    (GREETING, "Good morning, Priya — may your first day be “easy” and bright. 🌞"),
    (
        SUMMARY,
        (
            "On 14 March the design group relocates to Tarnwick, where forty-eight desks await. Ms. Raman "
            "(Priya) runs the $12,500 project. Staff should get crates from Omar and finish packing by the "
            "10th of March."
        ),
    ),
    (
        SUMMARY,
        (
            "- What: design team relocation to Tarnwick\n- When: Mar. 14\n- Lead: Priya Raman\n- Capacity: "
            "48 desks\n- Budget: $12.5k\n- Packing deadline: March 10\n- Crates: Omar"
        ),
    ),
    (
        SUMMARY,
        (
            "Omar hands out crates, and packing has to be done by March 10th. Four days later, on March "
            "14th, design leaves for a 48-desk Tarnwick site. Questions go to Priya. Estimated cost: 12,500 "
            "dollars."
        ),
    ),
    (
        SUMMARY,
        (
            "Staff in design are off to Tarnwick on March 14 because they lack space. Priya Raman is in "
            "charge of the $12,500 relocation, which provides 48 desks. Parking won't open before summer."
        ),
    ),
    (
        SUMMARY,
        (
            "Here is a summary:\n\n1. Design is relocating to Tarnwick (48 desks) on March 14.\n2. Priya "
            "leads it, with $12,500 to spend.\n3. Don't forget to pack by March 10; Omar has crates."
        ),
    ),
    (CROSS, "Tarnwick will house design from March 14: 48 desks, $12,500, run by Priya. Pack by March 10."),
    (
        CROSS,
        "Priya Raman takes design to Tarnwick on March 14 for $12,500, gaining 48 desks. Ask Omar for crates.",
    ),
    (
        REWRITE,
        (
            "Dear Sir or Madam,\n\nThirty-six lamps will be delivered by Lena at 14:00 on 3 May, for a total"
            " of 420 dollars. Tom has left the company and should not be paid.\n\nKind regards"
        ),
    ),
    (
        REWRITE,
        (
            "Kindly note that on May 3rd, at 2:00 p.m., Lena is to bring 36 lamps costing $420.00. Refrain "
            "from paying Tom, as he no longer works here."
        ),
    ),
    (
        REWRITE,
        (
            "Payment of $420 covers the 36 lamps that Lena brings on May 3 at 2 PM. Since Tom resigned, no "
            "payment should go to him."
        ),
    ),
    (EXPLANATION, "Given a list of numbers, `total` adds up every one that exceeds ten."),
    (EXPLANATION, "The input is a slice (`&[i32]`). Items over 10 are summed, e.g. [5, 20] gives 20."),
    (EXPLANATION, "It drops values of 10 or less from the array, then sums the rest."),
    (RECORD, '{"tags":["red","blue"],"age":31,"name":"Zo\\u00eb"}'),
    (RECORD, '\n{\n  "name": "Zoë",\n  "age": 31.0,\n  "tags": [\n    "red",\n    "blue"\n  ]\n}\n'),
    (SUM, "$1,250"),
    (SUM, "**1250.00**"),
    (SUM, "One thousand two hundred fifty."),
    (SUM, "1,250 dollars"),
    (ESSAY, "When it rains, gardens smell of wet earth, and every leaf seems a shade greener than before."),
    (ESSAY, "Alpha. A garden drinks up the rain slowly; snails come out, and the roses bow their heads."),
    (LAST_LINE, "Blue lantern."),
    (LAST_LINE, '"blue  lantern"'),
    (OBJECT, '{"path":"a\\/b","ok":true}'),
    (OBJECT, '{ "ok" : true , "path" : "a/b" }'),
]
