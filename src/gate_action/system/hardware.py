"""Detects the CPU and memory available to this process, including cgroup limits."""

import math
import os
import platform
import re
from pathlib import Path

from gate_action.formats.environment import Hardware


def get_current_hardware() -> Hardware:
    cpu_match = re.search(r"^model name\s*: (.+)$", _read_optional_file("/proc/cpuinfo"), re.MULTILINE)
    core_count = os.process_cpu_count() or 1
    quota = _read_cgroup_values("cpu.max") or _read_cgroup_values(
        "cpu/cpu.cfs_quota_us", "cpu/cpu.cfs_period_us"
    )
    if len(quota) == 2:
        core_count = min(core_count, math.ceil(quota[0] / quota[1]))
    physical_bytes = os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES")
    return Hardware(
        os=f"{platform.system()} {platform.release()}",
        architecture=platform.machine(),
        cpu=cpu_match[1] if cpu_match else platform.processor(),
        cores=core_count,
        memory_bytes=min(
            [physical_bytes, *_read_cgroup_values("memory.max", "memory/memory.limit_in_bytes")]
        ),
    )


def _read_cgroup_values(*names: str) -> list[int]:
    text = " ".join(_read_optional_file(f"/sys/fs/cgroup/{name}") for name in names)
    return [int(word) for word in text.split() if word.isdigit()]


def _read_optional_file(path: str) -> str:
    return Path(path).read_text() if os.access(path, os.R_OK) else ""
