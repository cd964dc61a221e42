"""Every setting, read from `ORDINATE_*` environment variables."""

from typing import Annotated, Literal

from pydantic import BeforeValidator, Field, PositiveFloat, PositiveInt, SecretStr
from pydantic_settings import BaseSettings, NoDecode, SettingsConfigDict

MIB = 1 << 20
GIB = 1 << 30


def _split_at_commas(value: str | list[str]) -> list[str]:
    return [part.strip() for part in value.split(",")] if isinstance(value, str) else value


def _as_browsers_send_it(origin: str) -> str:
    return origin.lower().rstrip("/")


Origin = Annotated[
    str, Field(pattern=r"^(\*|[a-z][a-z0-9+.-]*://[^/*\s]+)$"), BeforeValidator(_as_browsers_send_it)
]


class Limits(BaseSettings):
    """The largest input that the server takes."""

    model_config = SettingsConfigDict(env_prefix="ORDINATE_", env_ignore_empty=True, frozen=True)

    max_file_bytes: PositiveInt = Field(GIB, description="Size of a posted file.")
    max_json_bytes: PositiveInt = Field(64 * MIB, description="Size of a JSON body.")
    max_json_depth: PositiveInt = Field(32, description="Nesting of a JSON body.")
    max_expanded_bytes: PositiveInt = Field(2 * GIB, description="Size of a file after decompression.")
    max_columns: PositiveInt = Field(10_000, description="Columns in a table.")
    max_cells: PositiveInt = Field(250_000_000, description="Rows times columns, before or after encoding.")
    max_candidates: PositiveInt = Field(500, description="Combinations of `params` in one search.")
    max_queued_jobs: PositiveInt = Field(1000, description="Trainings that are waiting or running.")
    max_contributions: PositiveInt = Field(
        1_000_000, description="Rows times features times targets to explain."
    )
    readers: PositiveInt = Field(3, description="Processes that decode files, per serving process.")
    reader_memory_bytes: PositiveInt = Field(8 * GIB, description="Memory of a reader process.")
    reader_seconds: PositiveFloat = Field(300, description="Time to read one file.")


class Settings(Limits):
    """How a server or a worker runs."""

    database_url: SecretStr = Field(SecretStr("sqlite:///ordinate.db"), description="SQLite or Postgres URL.")
    api_key: SecretStr | None = Field(None, description="An `admin` key. Setting it closes the server.")
    allowed_hosts: Annotated[list[str], NoDecode, BeforeValidator(_split_at_commas)] = Field(
        [], description="Names, with commas between, that `Host` may give besides the loopback ones."
    )
    cors_origins: Annotated[list[Origin], NoDecode, BeforeValidator(_split_at_commas)] = Field(
        [], description="Origins, with commas between, whose web pages may call the API."
    )
    root_path: str = Field("", description="The path prefix that a proxy strips, such as `/ordinate`.")
    log_format: Literal["text", "json"] = Field("text", description="`text` or `json`; one line per event.")
    cache_bytes: PositiveInt = Field(GIB, description="Memory for loaded models, per serving process.")
    work_memory_bytes: PositiveInt = Field(GIB, description="Memory for large bodies, per serving process.")
    busy_seconds: PositiveFloat = Field(10, description="How long a large body waits for that memory.")
    stall_seconds: PositiveFloat = Field(30, description="How long a caller may stall a request or a reply.")
    record_days: PositiveInt = Field(400, description="Days for which recorded predictions are kept.")
    record_bytes: PositiveInt = Field(8 * GIB, description="Size of one model's recorded predictions.")
    record_buffer_bytes: PositiveInt = Field(
        256 * MIB, description="Memory for predictions that wait to be recorded, per serving process."
    )
    concurrent_jobs: PositiveInt = Field(2, description="Trainings that one worker runs at once.")
    job_seconds: PositiveFloat = Field(3600, description="The default and the largest `time_limit`.")
    job_memory_bytes: PositiveInt = Field(8 * GIB, description="Resident memory of one training.")
    lease_seconds: PositiveFloat = Field(15, description="Silence after which a worker's jobs are run again.")
