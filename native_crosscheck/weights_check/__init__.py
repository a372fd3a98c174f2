"""Checks that a model's weights produce an answer, with an implementation independent of any runtime."""

from native_crosscheck.weights_check.checker import GenerationSample, WeightsChecker
from native_crosscheck.weights_check.inconclusive import InconclusiveError
from native_crosscheck.weights_check.slm_reader import SlmReader

__all__ = ["GenerationSample", "InconclusiveError", "SlmReader", "WeightsChecker"]
