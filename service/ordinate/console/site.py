"""Adding the console to the API's site."""

from ordinate.console.pages import error_page
from ordinate.console.routes import (
    access,
    accuracy,
    aliases,
    assets,
    datasets,
    models,
    monitoring,
    predictions,
    versions,
)
from ordinate.http.gateway import Site


def install(site: Site) -> Site:
    for routes in (access, assets, datasets, models, aliases, accuracy, versions, predictions, monitoring):
        site.app.include_router(routes.router)
    site.public += [access.SIGN_IN, *assets.PATHS]
    site.error_renderers["/|/console(/.*)?"] = error_page
    return site
