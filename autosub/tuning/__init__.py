"""The search. Start reading at `search.py`; docs/concepts.md explains the method.

- A *trial* is one config that the search tries.
- The *incumbent* is the trial that would win if the search ended now. Other trials still in play are *challengers*.
- A *race* compares a challenger with the incumbent, on the same validation queries.
- A trial's *gain* estimates how far it would beat the first config, if each had the whole budget (`objective.py`).
- A *job* is one piece of work on a trial, such as a race or a *segment*: up to about 15 seconds of training.
- A *slot* is the cores, and any part of a GPU, of one worker. A job takes one or more.
- The *decay*, or last stretch, is the end of a training, over which the learning rate falls to zero. A trial that gets
  one is a *finalist*.
"""
