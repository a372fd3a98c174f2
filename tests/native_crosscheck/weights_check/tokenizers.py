"""One tokenizer of each kind."""

from native_crosscheck.slm.vocabulary import read_vocabulary
from native_crosscheck.weights_check.tokenizer import Tokenizer
from tests.native_crosscheck.models import TOKENIZER_SPECS

TOKENIZERS = {
    kind: Tokenizer(read_vocabulary(memoryview(spec.pack_section()), spec.size))
    for kind, spec in TOKENIZER_SPECS.items()
}
