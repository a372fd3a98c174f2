"""Pure adapters that translate the trace of each runtime into the records that the judge reads."""
