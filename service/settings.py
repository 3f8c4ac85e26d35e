"""Every setting. Each is also an ODDSMITH_* variable."""

import dataclasses
import functools
import ipaddress
from typing import Annotated, Any, Literal

import platformdirs
from pydantic import BeforeValidator, ByteSize, Field, PositiveInt, SecretStr, ValidationInfo, field_validator
from pydantic_settings import BaseSettings, NoDecode, SettingsConfigDict

from models.machine import usable_memory
from models.spec import Limits


def _split(value: Any) -> Any:
    if not isinstance(value, str):
        return value
    return [item.strip().rstrip("/").lower() for item in value.split(",") if item.strip()]


Names = Annotated[list[str], NoDecode, BeforeValidator(_split)]
UrlPath = Annotated[str, Field(pattern=r"^(/[A-Za-z0-9_.~-]+)*$"), BeforeValidator(lambda path: path.rstrip("/"))]


class Settings(BaseSettings):
    model_config = SettingsConfigDict(env_prefix="ODDSMITH_", env_ignore_empty=True, hide_input_in_errors=True)

    host: str = "127.0.0.1"
    port: int = Field(8000, ge=0, le=65_535)
    root_path: UrlPath = ""
    """The sub-path under which a proxy shows the service, such as `/ml`."""
    keep_alive_seconds: PositiveInt = 75
    """Longer than proxies keep their connections, so that they never reuse a closed one."""
    read_seconds: PositiveInt = 30
    workers: PositiveInt = 1
    registry: str = Field(default_factory=lambda: str(platformdirs.user_data_path("oddsmith") / "registry"))
    log_level: Literal["debug", "info", "warning", "error"] = "info"
    drain_seconds: PositiveInt = 25
    drift: bool = True

    api_key: SecretStr | None = None
    scoring_key: SecretStr | None = None
    allow_open: bool = False
    allowed_origins: Names = []
    allowed_hosts: Names = []

    data_root: str | None = None
    dask_scheduler: str | None = None

    max_body: ByteSize = ByteSize(256_000_000)
    max_upload: ByteSize = ByteSize(2_000_000_000)
    max_answer: ByteSize = ByteSize(4_000_000_000)
    max_rows: PositiveInt = 5_000_000
    max_terms: PositiveInt = Limits.max_terms
    max_classes: PositiveInt = Limits.max_classes
    max_degree: int = Field(Limits.max_degree, ge=1, le=100)
    max_coefficients: PositiveInt = Limits.max_coefficients
    max_candidates: PositiveInt = Limits.max_candidates
    max_folds: int = Field(Limits.max_folds, ge=2, le=30_000)
    max_train_seconds: float = Field(3_600, gt=0, allow_inf_nan=False)
    max_work_seconds: float = Field(600, gt=0, allow_inf_nan=False)
    max_wait_seconds: float = Field(60, gt=0, allow_inf_nan=False)
    max_queued_fits: int = Field(32, ge=0, le=1_000)
    fit_memory: ByteSize = Field(default_factory=lambda: ByteSize(usable_memory() // 2))
    parallel_fits: PositiveInt = 1
    model_cache: ByteSize = ByteSize(1_000_000_000)

    @field_validator("port", mode="before")
    @classmethod
    def _not_a_service_link(cls, port: Any) -> Any:
        """Kubernetes and Docker set ODDSMITH_PORT=tcp://address:port wherever a service is named oddsmith."""
        return cls.model_fields["port"].default if str(port).startswith("tcp://") else port

    @field_validator("api_key", "scoring_key")
    @classmethod
    def _usable_key(cls, key: SecretStr | None, info: ValidationInfo) -> SecretStr | None:
        if key is None:
            return None
        key = SecretStr(key.get_secret_value().strip())  # One read from a file ends in a newline.
        if not key:
            raise ValueError("the key is blank")
        if key == info.data.get("api_key"):
            raise ValueError("it equals ODDSMITH_API_KEY, so whoever may score could do everything")
        return key

    @functools.cached_property
    def limits(self) -> Limits:
        return Limits(**{field.name: int(getattr(self, field.name)) for field in dataclasses.fields(Limits)})


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"
