import asyncio
import inspect

import pytest

from ordinate import AsyncClient, Client
from ordinate.client.replies import OrdinateWarning
from ordinate.errors import NotFound
from tests.support.calls import SUNGLASSES, line


def methods(kind):
    return {name: getattr(kind, name) for name in dir(kind) if not name.startswith("_")}


def test_every_method_is_there_with_the_same_arguments_and_is_awaited():
    assert methods(AsyncClient).keys() == methods(Client).keys()
    for name, method in methods(AsyncClient).items():
        assert inspect.iscoroutinefunction(method), name
        assert inspect.signature(method) == inspect.signature(getattr(Client, name))


def test_calls_side_by_side_give_what_the_plain_client_does(server_url, name):
    async def calls():
        async with AsyncClient(server_url) as client:
            await client.train(name, SUNGLASSES, target="sales", algorithm="linear")
            return await asyncio.gather(client.predict(name, SUNGLASSES, interval=0.9), client.versions(name))

    replies = asyncio.run(calls())
    with Client(server_url) as client:
        assert replies == [client.predict(name, SUNGLASSES, interval=0.9), client.versions(name)]


def test_errors_and_warnings_reach_the_caller(server_url, name):
    async def calls():
        async with AsyncClient(server_url) as client:
            with pytest.raises(NotFound):
                await client.metrics(name)
            await client.train(name, **line())
            await client.predict(name, {"x": None})

    with pytest.warns(OrdinateWarning, match="missing_value") as caught:
        asyncio.run(calls())
    assert caught[0].filename == __file__
