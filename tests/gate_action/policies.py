"""Policy text that several test modules use."""

from prompt_bank.case import FocusArea

CASE_COUNTS = "".join(
    f"[cases.{pool}]\n" + "".join(f"{area} = 1\n" for area in FocusArea)
    for pool in ("public_dev", "shadow", "sealed")
)
ONE_CASE_PER_AREA = f'version = "one-each"\n{CASE_COUNTS}'
POLICY = f'version = "1"\n{CASE_COUNTS}'


LENIENT_THRESHOLDS = """
[thresholds]
overall = 0
each-area = 0
json-valid-rate = 0
reasoning-right-rate = 0
protected-facts-rate = 0
max-contradictions = 100
max-malformed = 100
max-sealed-echo-or-repetition = 100
"""
