"""The settings that every task shares."""

from typing import Annotated, Any, Literal

from pydantic import Field, field_validator

from autosub.config.fields import Auto, Count, Duration, Plugin, Seed, Settings, Share, is_plugin
from autosub.config.source import Source

FORMAT = 1
"""The version of the YAML format. Raise it, with a migration, when a key changes its meaning."""

ScorerName = Literal["words", "vectors", "encoder", "embedding", "reverse"]
Positive = Annotated[float, Field(gt=0)]


class Training(Settings):
    """The optimiser (Adam) and its schedule."""

    lr: Annotated[float, Field(gt=0, le=1e6)] = 4e-3
    """The peak learning rate."""
    weight_decay: Share = 0.0
    """Decoupled weight decay."""
    batch_size: Annotated[Count, Field(le=65536)] = 16
    """Queries a step."""
    queries: Count | None = None
    """The training length. Without it a budget is filled, or else a length is chosen from the data."""
    warmup: Share = 0.05
    """The share of training over which the learning rate rises."""
    hold: Share = 0.0
    """The share of training after which it starts to fall to zero, if later than the warm-up."""
    averaging: Share = 0.0
    """The model is an average of the weights over about this last share of training; 0 keeps the last weights."""
    full_size: Share = 0.2
    """The last share of training, which runs on subgraphs of full size where the rest runs on small ones."""


class Search(Settings):
    """How the space is searched."""

    strategy: Literal["nested", "two_stage", "joint", "random", "grid"] = "nested"
    """How configs are proposed."""
    surrogate: Literal["tpe", "gp"] = "tpe"
    """The model of which configs are good."""
    aim: Literal["best", "front"] = "best"
    """The most accurate config, or the whole Pareto front of accuracy, latency and memory."""
    inherit: bool = True
    """In link prediction under `nested`, score a new sampler on the incumbent's weights instead of training it."""
    trials: Count | None = None
    """The most configs to try, instead of or besides the time budget."""
    predictors: Count | None = None
    """Under `nested`, one trial in so many has a new sampler; with 1, also a new predictor. By default, equal time."""
    explore: Annotated[float, Field(gt=0, lt=1)] | None = None
    """The least share of exploring that challengers get; or a grid's share of the budget. By default it is measured."""
    sample: Count | None = None
    """The validation queries that score a trial; by default all in a grid, and else 1,000 or more, by the budget."""
    entities: tuple[Count, Count] | None = None
    """As `[least, most]`: narrow a range of r_V, for each graph, to the part that keeps so many entities."""
    edges: tuple[Count, Count] | None = None
    """Likewise for r_E."""
    warm_start: str | None = None
    """The folder of an earlier study, relative to the YAML file, whose best configs are tried first."""
    refine: bool = True
    """Whether `tolerance` applies."""
    tolerance: Share | None = None
    """The MRR that the winner may give up for speed, by smaller subgraphs for each relation. By default none."""

    @field_validator("entities", "edges")
    @classmethod
    def _ordered(cls, bounds: tuple[int, int] | None) -> tuple[int, int] | None:
        if bounds and bounds[0] >= bounds[1]:
            raise ValueError("the first number must be below the second")
        return bounds


class Limits(Settings):
    """What the winner must stay within."""

    latency_ms: Positive | None = None
    """The mean time a query, sampling included and uncached, in batches of up to 16 on one thread."""
    memory_mb: Positive | None = None
    """The peak memory of training."""
    device: Literal["cpu", "cuda"] = "cpu"
    """Where latency is measured."""

    def excess(self, costs: dict[str, float]) -> dict[str, float]:
        """By limit, the share by which measured `costs` exceed it. Zero or less is within the limit."""
        bounds = {"latency_ms": self.latency_ms, "peak_memory_mb": self.memory_mb}
        return {key: costs[key] / bound - 1 for key, bound in bounds.items() if bound and key in costs}


class Tracking(Settings):
    """Where runs go in MLflow."""

    experiment: str | None = None
    """The experiment; by default the study's name."""
    tags: dict[str, str] = Field(default_factory=dict)
    """Tags for the search's run."""
    upload_model: bool = False
    """Log the winner, which contains the graph, also to a store other than `<studies>/mlflow.db`."""


class Config(Source):
    """One fully chosen sampler, predictor and training schedule. Each task narrows the three sections."""

    format: int = FORMAT
    """The version of this format."""
    name: str = "kg"
    """The study's folder; by default the file's stem."""
    task: str = "link"
    """`link` or `node`."""
    budget: Duration | None = None
    """Wall clock for the whole command, such as `90s`, `30m` or `2h`; three minutes if nothing else ends it."""
    seed: Seed = 0
    """Seeds the search and the training, never the split."""
    scorers: tuple[ScorerName | Plugin, ...] | Auto = ()
    """What helps the predictor from beyond the subgraph, in link prediction. `auto` keeps those that pay."""
    sampler: Settings
    predictor: Settings
    training: Training
    search: Search = Search()
    limits: Limits = Limits()
    tracking: Tracking = Tracking()

    @field_validator("format")
    @classmethod
    def _known(cls, version: int) -> int:
        if version != FORMAT:
            raise ValueError(f"this autosub reads format {FORMAT}; a later format needs a later autosub")
        return version

    @field_validator("scorers")
    @classmethod
    def _each_once(cls, scorers: tuple[str, ...] | str) -> tuple[str, ...] | str:
        return scorers if isinstance(scorers, str) else tuple(dict.fromkeys(scorers))

    @field_validator("name")
    @classmethod
    def _one_folder(cls, name: str) -> str:
        if name in ("", ".", "..") or len(name.encode()) > 200 or not name.isprintable() or {*name} & {*"/\\"}:
            raise ValueError("the name becomes a folder: give up to 200 printable characters, with no slash")
        return name

    def section(self, name: str) -> dict[str, Any]:
        """The settings of one section that have an effect, as plain values."""
        settings: Settings = getattr(self, name)
        values = settings.model_dump(mode="json")
        return {key: value for key, value in values.items() if settings.applies(key, values)}

    def settings(self) -> dict[str, Any]:
        """All that a search may vary, by dotted key."""
        sections = self.model_dump(mode="json", include={"sampler", "predictor", "training"})
        return {f"{name}.{key}": value for name, section in sections.items() for key, value in section.items()}

    def plugins(self) -> list[str]:
        """The `module:Class` names that using this config would import."""
        values = [*dict(self.sampler).values(), *dict(self.predictor).values(), *self.scorers]
        return [value for value in values if is_plugin(value)]

    def replace(self, section: str, **values: Any) -> "Config":
        """A copy with other `values` in one section."""
        settings: Settings = getattr(self, section)
        return self.model_copy(update={section: settings.model_validate({**dict(settings), **values})})

    def document(self) -> dict[str, Any]:
        """Everything that `train` needs to rebuild this config, in the shape of the YAML file."""
        optional = {*Source.model_fields, "entities", "scorers"} - {"data"}
        reading = self.model_dump(mode="json", include=optional, exclude_defaults=True)
        values = self.model_dump(mode="json", exclude_none=True)
        document = {"format": self.format, "task": self.task, "data": self.data, **reading, "seed": self.seed}
        for name in ("sampler", "predictor", "training"):
            document[name] = {
                key: {"value": value} if isinstance(value, list | dict) else value
                for key, value in values[name].items()
                if key in self.section(name)
            }
        return document
