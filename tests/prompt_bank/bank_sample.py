from functools import cache

from prompt_bank.public_bank import distribute_counts, draw_public_cases


@cache
def draw_sample_cases():
    """Return enough cases, with their mutations, to cover every tier of every public family."""
    return tuple(draw_public_cases(b"sample", distribute_counts(1800), with_mutations=True))


def get_family_cases(family_id):
    return [case for case in draw_sample_cases() if case.template_id == family_id]


def extract_snippet(case):
    """Return the prompt without its instruction, which is the one paragraph that names the language."""
    paragraphs = case.prompt.split("\n\n")
    return "\n\n".join(
        part for part in paragraphs if not any(name in part for name in ("Rust", "JavaScript", "SQL"))
    )
