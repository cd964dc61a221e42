"""Print the OpenAPI document: `python -m ordinate.api > openapi/openapi.json`."""

import json

from ordinate.api.app import build_site
from ordinate.operations.services import Services
from ordinate.settings import Settings

if __name__ == "__main__":
    print(json.dumps(build_site(Services(Settings())).app.openapi(), indent=1))
