"""The base class of all settings, and the value types that several of them use."""

import re
from typing import Annotated, Any, Literal

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field

_UNITS = {"s": 1, "m": 60, "h": 3600, "d": 86400}
_DURATION_PART = r"(\d+(?:\.\d+)?)\s*(s(?:ec(?:ond)?s?)?|m(?:in(?:ute)?s?)?|h(?:(?:ou)?rs?)?|d(?:ays?)?)\s*"
_EXPONENT = r"\d+(?:\.\d*)?[eE]\+?\d{1,2}"


class Settings(BaseModel):
    """A group of settings, which is frozen and refuses unknown keys.

    A field's docstring becomes its row in docs/yaml.md. Its first paragraph says what the setting does, and the report
    shows that too. Its second says when to change it.
    """

    model_config = ConfigDict(
        frozen=True, extra="forbid", allow_inf_nan=False, use_attribute_docstrings=True, defer_build=True
    )

    @classmethod
    def applies(cls, key: str, values: dict[str, Any]) -> bool:
        """Whether `key` has any effect, given the `values` of the fields declared before it."""
        return True

    @classmethod
    def documentation(cls, key: str) -> tuple[str, str]:
        """What the setting `key` does, and when to change it, each on one line."""
        effect, _, advice = (cls.model_fields[key].description or "").partition("\n\n")
        return " ".join(effect.split()), " ".join(advice.split())


def parse_duration(text: Any) -> Any:
    """Seconds in `90s`, `30m` or `1h30m`. From Python, a number is seconds."""
    if not isinstance(text, str):
        return text
    text = text.strip().lower()
    if not re.fullmatch(f"(?:{_DURATION_PART})+", text):
        raise ValueError("write a time with its unit, such as 90s, 30m or 2h")
    return sum(float(amount) * _UNITS[unit[0]] for amount, unit in re.findall(_DURATION_PART, text))


def is_plugin(value: Any) -> bool:
    """Whether a setting's value is a `module:Class` name."""
    return isinstance(value, str) and ":" in value


def _expand_exponent(value: Any) -> Any:
    return float(value) if isinstance(value, str) and re.fullmatch(_EXPONENT, value) else value


Duration = Annotated[float, BeforeValidator(parse_duration), Field(gt=0)]
Count = Annotated[int, Field(ge=1, le=2**62), BeforeValidator(_expand_exponent)]
Seed = Annotated[int, Field(ge=0, lt=2**32)]
Ratio = Annotated[float, Field(gt=0, le=1)]
Share = Annotated[float, Field(ge=0, le=1)]
Plugin = Annotated[str, Field(pattern=r"^[A-Za-z_][\w.]*:[A-Za-z_]\w*$")]
All = Literal["all"]
Auto = Literal["auto"]
