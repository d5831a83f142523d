"""Finding the estimator that a display describes inside the one that the user holds."""

from sklearn.utils.validation import check_is_fitted

from ..selection._search import StabilitySearch
from ..selection._selector import StabilityKSelector
from ..utils._pipelines import last_step
from ..utils._typing import Estimator

CHOOSERS = StabilityKSelector, StabilitySearch


def find_fitted(estimator: Estimator, *kinds: type) -> Estimator:
    """The fitted one of `kinds` at the end of pipelines, and inside searches and selectors."""
    model = last_step(estimator)
    while not isinstance(model, kinds) and hasattr(model, "best_estimator_"):
        model = last_step(model.best_estimator_)
    if not isinstance(model, kinds):
        raise TypeError(
            f"estimator must be a fitted {' or '.join(kind.__name__ for kind in kinds)}, or a "
            f"Pipeline that ends in one; got {type(model).__name__}."
        )
    check_is_fitted(model)
    return model
