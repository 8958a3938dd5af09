"""What each kind of run says about its own metrics, in the description that MLflow's dashboard shows."""

_STEP = "A metric's step is the number of queries that the model had trained on."
_GAIN = (
    "`gain` estimates by how much the trial would beat the first config on validation, if each had the whole budget. "
    "It is the value that Optuna holds."
)
_SPLITS = "`valid_*` is on the validation split, which chose the model; `test_*` is on the test split, which did not."

SEARCH = (
    "The whole search. Once it has ended, it has the winner's metrics and model. "
    f"{_SPLITS} `best_*` follows the trial that led at the time, and rises mostly through longer training. {_STEP}"
)
SAMPLER = (
    "One way to cut out subgraphs: a trial of the outer study. `gain` is the value that Optuna holds: the sampler's "
    "part in the gain of its first trial. The other metrics are a quick profile, on few queries and with no training."
)
TRIAL = (
    "One config. Trials train for different lengths, so compare `gain`, not `valid_*`. "
    f"{_GAIN} The last `valid_*` is that of the trial's best weights, on a sample of the validation split; for the "
    f"winner, that of its finished model, on a larger sample. {_STEP}"
)
WINNER = f"The study's model: the winning trial, fully trained, and tested once. {_SPLITS} {_GAIN} {_STEP}"
