"""The search. `search.py` is the place to start reading.

A *trial* is one config under test. The *incumbent* is the trial that would win if the search ended now, and every other
trial is a *challenger*. A *job* is one piece of work on a trial, which takes one or more *slots*: a slot is the cores,
and any part of a GPU, of one worker.
"""
