"""Measures how well `bank check` distinguishes copies of public families from different families."""

from itertools import combinations

from prompt_bank.packs.overlap import Fingerprint, get_public_fingerprints
from prompt_bank.packs.starter import draw_family
from tests.prompt_bank.packs.samples import BLUEPRINTS, reword_family

SECRETS = 20

public = get_public_fingerprints()
for interval in (10, 5, 3, 2):
    detected_count = sum(
        Fingerprint(reword_family(fingerprint.family, interval)).is_similar(fingerprint)
        for fingerprint in public
    )
    print(f"one word in {interval} replaced: {detected_count} of {len(public)} copies detected")

pairs = list(combinations(public, 2))
for secret in range(SECRETS):
    generated = [Fingerprint(draw_family(path, bytes([secret]))) for path in BLUEPRINTS.values()]
    pairs += [
        *combinations(generated, 2),
        *((candidate, fingerprint) for candidate in generated for fingerprint in public),
    ]
print(
    f"different families: {sum(a.is_similar(b) for a, b in pairs)} of {len(pairs)} pairs misclassified as copies"
)
for measure in (Fingerprint.compute_prompt_similarity, Fingerprint.compute_frame_similarity):
    a, b = max(pairs, key=lambda pair: measure(*pair))
    print(f"highest {measure.__name__}: {measure(a, b):.2f} ({a.family.id}, {b.family.id})")
