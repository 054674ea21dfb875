# What happens around the jobs. Snakemake runs a module's handlers only if its host calls them.

SESSION = []


onstart:
    try:
        SESSION.append(invocation.start(workflow, WORK))
    except (ValueError, OSError) as error:
        raise WorkflowError(str(error)) from None


onsuccess:
    SESSION.pop().end(success=True)


onerror:
    SESSION.pop().end(success=False)
