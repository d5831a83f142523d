import subprocess
import sys
from pathlib import Path

import matplotlib.pyplot as plt
import pytest

from sklearn_stability import (
    ClusterStabilityDisplay,
    ClusterTreeDisplay,
    ConsensusDisplay,
    InstabilityScalingDisplay,
    SpectrumDisplay,
    StabilityCurveDisplay,
)

# Read as mathematics, this would fail to draw. A legend would hide it for its first character.
PRICE = r"_$5_^ to \no{ $10"


@pytest.fixture(params=["curve", "clusters", "tree", "consensus", "scaling", "spectrum"])
def display(request, pipeline):
    return {
        "curve": StabilityCurveDisplay(results=pipeline[-1].results_, verdict="clusters"),
        "clusters": ClusterStabilityDisplay(
            cluster_stability=[1], sample_stability=[1], labels=[0], display_labels=[PRICE]
        ),
        "tree": ClusterTreeDisplay(labels=[[0]], cluster_stability=[[1]], layer_names=[PRICE]),
        "consensus": ConsensusDisplay(resample_labels=[[0]], labels=[0], display_labels=[PRICE]),
        "scaling": InstabilityScalingDisplay(
            sample_size=[100], instability=[0.1], instability_se=[0.01], scaled_instability=[1]
        ),
        "spectrum": SpectrumDisplay(eigenvalues=[0, 1], n_clusters=1),
    }[request.param]


@pytest.mark.parametrize("on_grid", [True, False])
def test_stays_within_a_given_axes(display, on_grid):
    figure = plt.figure()
    ax = figure.add_subplot(2, 2, 2) if on_grid else figure.add_axes((0.2, 0.3, 0.5, 0.4))
    place = ax.get_position().padded(1e-9)
    assert display.plot(ax=ax) is display
    assert (display.ax_, display.figure_) == (ax, figure)
    assert ax.has_data()
    assert plt.get_fignums() == [figure.number]
    boxes = [panel.get_position() for panel in figure.axes]
    assert all(place.count_contains(box.corners()) == 4 for box in boxes)
    assert all(box.count_overlaps(boxes) == 1 for box in boxes)


def test_takes_a_pair_of_axes(pipeline):
    figure, axes = plt.subplots(2)
    assert StabilityCurveDisplay.from_estimator(pipeline, ax=axes).axes_ == tuple(figure.axes)


def test_refuses_a_figure_as_ax(display):
    with pytest.raises(TypeError, match=r"ax must be a matplotlib Axes.*got <Figure"):
        display.plot(plt.figure())


def test_dollar_signs_stay_text(display):
    display.plot(**({} if isinstance(display, ClusterStabilityDisplay) else {"name": PRICE}))
    display.figure_.canvas.draw()
    texts = [text.get_text() for text in display.figure_.findobj(plt.Text)]
    assert any(PRICE in text.replace(r"\$", "$") for text in texts)


def test_names_the_extra_without_matplotlib(display, monkeypatch):
    monkeypatch.setitem(sys.modules, "matplotlib.pyplot", None)
    with pytest.raises(ImportError, match="'plot' extra"):
        display.plot()


def test_stored_displays_open_before_the_package_is_imported():
    stored = Path(__file__).parents[1] / "stored" / "format_3" / "results.pickle"
    code = "import pickle, sys; pickle.load(sys.stdin.buffer)"
    run = subprocess.run([sys.executable, "-c", code], input=stored.read_bytes(), check=False)
    assert run.returncode == 0


def test_importing_the_package_leaves_matplotlib_alone():
    code = "import sys, sklearn_stability; sys.exit('matplotlib' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0
