# What happens around the jobs. Snakemake runs a module's handlers only if its host calls them.

from contextlib import ExitStack

from attnlaws._schedule.forking import forked_jobs

SESSION, FORKS = [], ExitStack()


onstart:
    try:
        SESSION.append(invocation.start(ASKED, WORK))
    except (ValueError, OSError) as error:
        raise WorkflowError(str(error)) from None
    if not EMBEDDED:
        FORKS.enter_context(forked_jobs(WORK))


onsuccess:
    FORKS.close()
    SESSION.pop().end(success=True, unfinished=invocation.keeps_data(ASKED))


onerror:
    from attnlaws._partial_report import finish_without_failed

    FORKS.close()
    if ASKED.has_job_for(f"{RESULTS}report.html"):
        finish_without_failed(WORK)
    SESSION.pop().end(success=False, unfinished=invocation.keeps_data(ASKED))
