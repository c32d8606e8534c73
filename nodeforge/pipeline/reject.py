"""Which REJECT a map gets."""

from nodeforge.model.limits import reject_size
from nodeforge.pipeline.job import Job, cannot_keep

MAX_REJECT = 1 << 30


def add_reject(job: Job) -> None:
    choice, old = job.options.reject, job.source.data("REJECT")
    if choice == "auto" and job.goes_without("REJECT"):
        return
    size = reject_size(job.level.sector_count)
    if choice == "keep" and ("REJECT" not in job.source.own or 0 < len(old) < size):
        raise cannot_keep("reject", "REJECT is missing or too short.")
    if choice == "keep" or (choice == "auto" and len(old) == size and job.unedited):
        job.report.reject = "kept"
    elif choice == "empty" or size > MAX_REJECT:
        job.built["REJECT"], job.report.reject = b"", "empty"
        if choice != "empty":
            job.report.notices.append(f"REJECT would take {size:,} bytes, so it is left empty.")
    else:
        job.built["REJECT"], job.report.reject = bytes(size), "zero"
