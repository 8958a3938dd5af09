"""What a search remembers, and the folder and Optuna studies that hold it."""
