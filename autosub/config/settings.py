"""The settings that every task shares."""

from typing import Annotated, Any, Literal

from pydantic import Field, field_validator

from autosub.config.fields import Auto, Count, Duration, Plugin, Seed, Settings, Share, is_plugin
from autosub.config.source import Source

FORMAT = 1
"""The version of the YAML format. Raise it, with a migration, when a key changes its meaning."""

ScorerName = Literal["popularity", "words", "vectors", "encoder", "embedding", "reverse"]
Positive = Annotated[float, Field(gt=0)]


class Training(Settings):
    """The optimiser (Adam) and its schedule."""

    lr: Annotated[float, Field(gt=0, le=1e6)] = 4e-3
    """The learning rate at its peak: the size of a step of training.

    Lower it if training diverges or its loss is erratic. `kg` searches it from 0.003 to 0.012.
    """
    weight_decay: Share = 0.0
    """Shrinks all weights a little at each step, apart from the gradient, as AdamW does.

    Raise it if a long training overfits. `benchmark` uses 0.03.
    """
    batch_size: Annotated[Count, Field(le=65536)] = 16
    """The queries in one step of training.

    Raise it for speed on several cores or a GPU. `kg` uses 32.
    """
    queries: Count | None = None
    """The length of training, in queries. Without it, training fills the budget, or else a length is chosen from the
    data.

    Set it in place of a budget for a run that does not depend on the machine's speed.
    """
    warmup: Share = 0.05
    """The share of training over which the learning rate rises to its peak.

    Raise it if training diverges in its first steps.
    """
    hold: Share = 0.0
    """The share of training after which the learning rate starts to fall to zero, if that is later than the warm-up.

    Seldom by hand: a search writes it into the configs that it exports.
    """
    averaging: Share = 0.0
    """The model is an average of the weights over about this last share of training; 0 keeps the last weights.

    Try it if validation scores jump about between trainings, or with a `hold` near 1.
    """
    full_size: Share = 0.2
    """The last share of training, which runs on subgraphs of full size. The rest runs on small ones, which is quicker.

    Raise it if you can spare the time, and the full size is far above `small_entities`.
    """


class Search(Settings):
    """How the space is searched."""

    strategy: Literal["nested", "two_stage", "joint", "random", "grid"] = "nested"
    """How new configs are proposed. `nested` takes turns between new samplers and new predictors.

    Set `grid` to train every config equally, as an ablation needs. The others serve as comparisons.
    """
    surrogate: Literal["tpe", "gp"] = "tpe"
    """The model that learns from finished trials which settings do well: Optuna's TPE, or a Gaussian process.

    Try `gp` for a space of a few numeric ranges.
    """
    aim: Literal["best", "front"] = "best"
    """What is searched for: the most accurate config, or the whole Pareto front of accuracy, latency and memory.

    Set `front` if you want to choose between accuracy and cost afterwards.
    """
    inherit: bool = True
    """Under `nested`, in link prediction, score a new sampler with the incumbent's trained weights instead of
    training a model for it.

    Turn it off if the winner's config must rebuild its model exactly. Each sampler then costs a training.
    """
    trials: Count | None = None
    """The most configs to try, instead of the budget or besides it.

    Set it with `training.queries`, and no budget, for a search that can be repeated exactly.
    """
    predictors: Count | None = None
    """Under `nested`, one trial in this many has a new sampler, and the rest a new predictor; with 1, each trial has
    both. By default the two kinds get equal time.

    Raise it if the predictor's settings matter more than the sampler's.
    """
    explore: Annotated[float, Field(gt=0, lt=1)] | None = None
    """The least share of exploring time that goes to challengers; in a grid, the share of the budget for the grid. By
    default it grows as the incumbent stops improving.

    Set it, to 0.2 say, if a search tries too few configs. The winner then trains for less time.
    """
    sample: Count | None = None
    """The number of validation queries that score a trial. By default ten for each second of the budget, and at least
    1,000; in a grid, all.

    Raise it to tell close trials apart. Lower it if scoring takes much of the budget.
    """
    entities: tuple[Count, Count] | None = None
    """`[least, most]`: narrows the range of `sampler.r_V` to the part that keeps this many entities of the graph at
    hand.

    Set it in a space that must suit graphs of any size. Raise `most` if coverage is low.
    """
    edges: tuple[Count, Count] | None = None
    """`[least, most]`: narrows the range of `sampler.r_E` to the part that keeps this many edges.

    As `entities`.
    """
    warm_start: str | None = None
    """The folder of an earlier study, relative to the YAML file. Its best configs are tried first.

    Set it when you search again on a newer version of the same graph.
    """
    refine: bool = True
    """With `false`, `tolerance` is ignored.

    Leave it: without a `tolerance` it has no effect.
    """
    tolerance: Share | None = None
    """The validation MRR that the winner may give up for speed, by using smaller subgraphs for some relations. By
    default none.

    Set it, to 0.003 say, if answers must be quicker and a little accuracy can be spared.
    """

    @field_validator("entities", "edges")
    @classmethod
    def _ordered(cls, bounds: tuple[int, int] | None) -> tuple[int, int] | None:
        if bounds and bounds[0] >= bounds[1]:
            raise ValueError("the first number must be below the second")
        return bounds


class Limits(Settings):
    """The costs that the winner must stay within."""

    latency_ms: Positive | None = None
    """The most milliseconds that a query may take on average, sampling included, in batches of up to 16 on one thread.

    Set it if the model will answer live requests.
    """
    memory_mb: Positive | None = None
    """The most megabytes that training may take at its peak, besides Python, the libraries and the graph.

    Set it if trials run out of memory, or the model must be trained again on a smaller machine.
    """
    device: Literal["cpu", "cuda"] = "cpu"
    """The device on which latency is measured.

    Set `cuda` if the model will be served on a GPU.
    """

    def excess(self, costs: dict[str, float]) -> dict[str, float]:
        """By limit, the share by which measured `costs` exceed it. Zero or less is within the limit."""
        bounds = {"latency_ms": self.latency_ms, "peak_memory_mb": self.memory_mb}
        return {key: costs[key] / bound - 1 for key, bound in bounds.items() if bound and key in costs}


class Tracking(Settings):
    """How a search is recorded in MLflow."""

    experiment: str | None = None
    """The MLflow experiment; by default the study's name.

    Set it to gather several studies in one experiment.
    """
    tags: dict[str, str] = Field(default_factory=dict)
    """Tags for the search's run in MLflow.

    Set them to find the run on a shared server.
    """
    upload_model: bool = False
    """Log the winner also to a store other than `<studies>/mlflow.db`.

    Turn it on only if all who can read that store may see the graph, which a model contains.
    """


class Config(Source):
    """One fully chosen sampler, predictor and training schedule. Each task narrows the three sections."""

    format: int = FORMAT
    """The version of this YAML format.

    Never by hand: `export` writes it, so that later releases can read the file.
    """
    name: str = "kg"
    """The name of the study's folder; by default the YAML file's name without its ending.

    Give a new one, or pass `--name`, to start afresh. The same name resumes the study.
    """
    task: str = "link"
    """`link` predicts links, and `node` classifies nodes.

    Set `node` for a graph whose nodes have features and classes.
    """
    budget: Duration | None = None
    """The wall-clock time for the whole command, such as `90s`, `30m` or `2h`. A search that nothing else ends gets
    three minutes.

    Raise it, or pass `--budget`, when the verdict says that more time would help.
    """
    seed: Seed = 0
    """Seeds the search and the training, never the split.

    To see how much a result depends on chance.
    """
    scorers: tuple[ScorerName | Plugin, ...] | Auto = ()
    """The scorers, which add evidence from beyond the subgraph. `auto` tries the built-in ones, and keeps those that
    help on validation.

    Set `auto`, as `kg` does, for the best answers. Leave it empty to study the predictor alone.
    """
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
