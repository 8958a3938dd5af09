"""A config as commented YAML, with the figures that were measured for it."""

from autosub.config.settings import Config
from autosub.config.yaml_file import format_yaml
from autosub.tuning.study.study import Study


def config_yaml(config: Config, title: str, metrics: dict[str, float], parent: int | None) -> str:
    """Valid input to `train` and to `search`. `parent` is the trial whose weights it inherited."""
    if parent is not None:
        title += f"\n# It began with the weights of trial {parent}, so `train` rebuilds it closely but not exactly."
    figures = "".join(
        f"#   {key}: {format(value, '.4g' if abs(value) < 1000 else '.0f')}\n" for key, value in metrics.items()
    )
    return f"# {title}\n# Measured:\n{figures}{format_yaml(config.document())}"


def best_yaml(study: Study) -> str:
    """The winner, which the study must have."""
    winner = study.record.winner
    assert winner is not None
    title = f"The winner: trial {winner.trial}, fully trained."
    return config_yaml(winner.parsed_config(), title, winner.result.metrics, study.trials[winner.trial].parent)
