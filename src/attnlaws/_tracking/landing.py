"""MLflow's server as a plugin of its own kind, which opens on the experiments.

MLflow starts on its pages for generative models, and keeps the other choice only in the browser.
"""

from pathlib import Path
from typing import Any

_SCRIPT = """<script>
const defaults = {
  "mlflow.workflowType_v1": '"machine_learning"',
  "mlflow.assistant.fab.autoOpenedOnFirstLoad_v1": "true",
};
for (const key in defaults) localStorage.getItem(key) ?? localStorage.setItem(key, defaults[key]);
if (!location.hash) history.replaceState(null, "", "#/experiments");
</script>"""


def create_app() -> Any:
    """Return the server, for `mlflow server --app-name attnlaws`."""
    from mlflow.server import app, fastapi_app

    def index() -> str:
        page = Path(str(app.static_folder), "index.html").read_text(encoding="utf-8")
        return page.replace("<head>", f"<head>{_SCRIPT}", 1)

    app.view_functions[app.url_map.bind("").match("/")[0]] = index
    return fastapi_app.app
