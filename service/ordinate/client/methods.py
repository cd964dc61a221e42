"""The decorator that makes one exchange a plain method of `Client` and a coroutine of `AsyncClient`."""

from collections.abc import Callable, Coroutine
from functools import wraps
from inspect import iscoroutinefunction
from typing import TYPE_CHECKING, Any, Concatenate, Generic, ParamSpec, overload

from ordinate.client.exchanges import Exchange, T

if TYPE_CHECKING:
    from ordinate.client.clients import AsyncClient, Client

P = ParamSpec("P")


class client_method(Generic[P, T]):
    def __init__(self, exchange: Callable[Concatenate[Any, P], Exchange[T]]) -> None:
        @wraps(exchange)
        def blocking(client: Any, /, *args: P.args, **kwargs: P.kwargs) -> Any:
            return client._run(exchange(client, *args, **kwargs))

        @wraps(exchange)
        async def awaited(client: Any, /, *args: P.args, **kwargs: P.kwargs) -> Any:
            return await client._run(exchange(client, *args, **kwargs))

        self._blocking, self._awaited = blocking, awaited

    @overload
    def __get__(self, client: "Client", owner: type) -> Callable[P, T]: ...

    @overload
    def __get__(self, client: "AsyncClient", owner: type) -> Callable[P, Coroutine[Any, Any, T]]: ...

    def __get__(self, client: Any, owner: type) -> Any:
        is_async = iscoroutinefunction(getattr(owner, "_run", None))
        return (self._awaited if is_async else self._blocking).__get__(client, owner)
