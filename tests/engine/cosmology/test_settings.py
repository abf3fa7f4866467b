"""Validation of the settings of a cosmology fit."""

import pickle

import numpy as np
import pytest

import snsieve
from snsieve import Bbc
from snsieve.cosmology.settings import SettingError
from support.inputs import CASES


@pytest.mark.parametrize(
    ("option", "value"),
    [
        ("--lensing", "nan"),
        ("--lensing", "-5.5"),
        ("--lensing", "inf"),
        ("--bins", "0"),
        ("--x1", "3 -3"),
        ("--c", "nan 0.3"),
        ("--redshifts", "0.5 0.1"),
        ("--min-p-ia", "nan"),
        ("--omega-m-prior", "0.3 inf"),
        ("--omega-m-prior", "30 0.01"),
        ("--cmb-prior", "1.7 nan"),
        ("--cmb-prior", "inf 0.01"),
    ],
)
def test_invalid_option_is_refused_by_name_and_value(run_command, option, value):
    error = run_command(f"cosmology {CASES}/fits.FITRES {option} {value} -o out.json")
    assert option in error
    assert error.endswith(f"got {value}")


@pytest.mark.parametrize(
    "changes", [{"min_c": 0.5}, {"max_x1_err": -1}, {"min_fitprob": 5}, {"min_snr": np.nan}]
)
def test_invalid_cut_is_refused_by_name_and_value(changes):
    ((name, value),) = changes.items()
    with pytest.raises(snsieve.InputError, match=f"{name}.*{value}"):
        snsieve.Cuts(**changes)


@pytest.mark.parametrize(
    ("name", "value", "problem"),
    [
        ("alpha", 2, "must be from -1 to 1, got 2"),
        ("lensing", "high", "must be a number, got 'high'"),
        ("fixed", ("w",), "must be among alpha, beta, gamma, sigma_int, scale_non_ia, got 'w'"),
    ],
)
def test_setting_error_keeps_name_and_problem_when_pickled(name, value, problem):
    with pytest.raises(SettingError) as raised:
        Bbc(**{name: value})
    error = pickle.loads(pickle.dumps(raised.value))
    assert (error.name, error.problem, str(error)) == (name, problem, f"{name} {problem}")
