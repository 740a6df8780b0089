"""The one door: each kind of input is admitted here, for every function and engine."""
