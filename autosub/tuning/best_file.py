"""A config as commented YAML, with the figures that were measured for it."""

from autosub.config.reading import parse_space
from autosub.config.settings import Config
from autosub.config.yaml_file import format_yaml
from autosub.tuning.records import Study


def config_yaml(config: Config, title: str, metrics: dict[str, float]) -> str:
    """Valid input to `train` and to `search`."""
    figures = "".join(
        f"#   {key}: {format(value, '.4g' if abs(value) < 1000 else '.0f')}\n" for key, value in metrics.items()
    )
    return f"# {title}\n# Measured:\n{figures}{format_yaml(config.document())}"


def best_yaml(study: Study) -> str:
    """The winner, which the study must have."""
    winner = study.record.winner
    assert winner is not None
    config = parse_space(winner.config, "the study").base
    return config_yaml(config, f"The winner: trial {winner.trial}, fully trained.", winner.result.metrics)
