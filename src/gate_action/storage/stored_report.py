"""Reads `report.json`. Cases are compressed during parsing, since as objects they need 10x the file size."""

import json
from dataclasses import dataclass
from typing import Self

from gate_action.formats.eval_report import REPORT_FORMAT, CaseEntry, Report, digest_report
from gate_action.storage.run_directory import RunDirectory
from gate_core.compact import LazySequence, Packed
from gate_core.errors import CorruptDataError
from gate_core.versioning import Document, reject_malformed_data


@dataclass(frozen=True)
class StoredReport:
    raw_document: Document
    """Unmigrated, for computing digests."""
    document: Document
    """Migrated to the current format."""
    source: str

    @classmethod
    def read(cls, directory: RunDirectory) -> Self:
        """Read the report, and raise `CorruptDataError` unless it matches its `report_sha256`."""
        source = str(directory.report)
        with reject_malformed_data(source):
            raw_document = json.loads(
                directory.report.read_text(encoding="utf-8-sig"), object_hook=_pack_case
            )
            REPORT_FORMAT.read_version(raw_document, source)
            raw_document["cases"] = LazySequence(Packed.unpack, raw_document["cases"])
            if (actual := digest_report(raw_document, raw_document["cases"])) != (
                expected := raw_document["attestation"]["report_sha256"]
            ):
                raise CorruptDataError(
                    "report_digest_mismatch",
                    "report.json was changed: it does not match its report_sha256; restore it or rerun "
                    f"(expected {expected!r:.80}, computed {actual!r})",
                )
        return cls(raw_document, REPORT_FORMAT.migrate(raw_document, source), source)

    def parse(self) -> Report:
        with reject_malformed_data(self.source):
            report = Report.model_validate(self.document | {"cases": ()})
            cases = [Packed(CaseEntry.model_validate(case)) for case in self.document["cases"]]
        return report.model_copy(update={"cases": LazySequence(Packed.unpack, cases)})


def read_report(directory: RunDirectory) -> Report:
    return StoredReport.read(directory).parse()


def _pack_case(json_object: Document) -> object:
    is_case = "case_id" in json_object and isinstance(json_object.get("metrics"), dict)
    return Packed(json_object, kind="stored case") if is_case else json_object
