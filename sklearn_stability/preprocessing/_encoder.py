"""From a frame as it comes to a matrix that is fit for distances."""

from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import OneToOneFeatureMixin, TransformerMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted, validate_data

from ..utils._filled import mark_filled
from ..utils._storage import StoredEstimator
from ..utils._typing import Array, Table
from ..utils._validation import all_or_nothing, check_option, check_real
from ..utils._warnings import listed, warn
from ._categories import codes_of_dummies
from ._coding import learn_coding, screen_columns
from ._columns import as_table, column_names, stored_columns
from ._kinds import point_out_codes, read_as, read_kinds

KINDS = ("number", "category", "ordered", "date", "ignore")
FOR_CODES = "give them to TableEncoder as missing_values"


class TableEncoder(OneToOneFeatureMixin, TransformerMixin, StoredEstimator):
    """Turn a pandas or polars frame, as it comes, into a matrix that is fit for distances.

    Numbers, dates and durations are standardised, skewed amounts after a logarithm. A category or
    a flag counts as much as a number if it goes with other columns, and next to nothing if it does
    not. Identifiers, free text, constants, copied categories and columns that are mostly gaps are
    left out. Each remaining gap is filled with a value that suits its row, and is marked. The
    manual's page "How do I get my table in?" has the policy.

    Parameters
    ----------
    kinds : dict, default=None
        From a column to what it holds, in place of the guess: "number", "category", "ordered",
        "date" or "ignore". A list of its values, from the lowest to the highest, says "ordered"
        and gives the order. The columns of an array go by their positions.
    missing_values : list or dict, default=None
        Values that stand for a gap, such as 99 or -999: one list for all columns, or a dict from
        a column to its list.
    weights : dict, default=None
        From a column to a factor of 0 or more, by which its distances are multiplied. A category
        that is named here gets this weight even if it goes with no other column.

    Attributes
    ----------
    columns_ : dict of ndarray of shape (n_features_in_,)
        Ready for `pandas.DataFrame`, with a row for each input column: `column`, its name;
        `kind`, which is "number", "boolean", "date", "duration", "ordered", "category",
        "identifier" or "ignored"; `gaps`, their share in the rows that are not empty;
        `treatment`, what was done to it or why it was left out; `weight`, which is 1 for a
        number; and `n_outputs`, which is 0 if it was left out.
    sources_ : ndarray of shape (n_outputs,)
        For each output column, the position of the input column that it comes from. So
        ``columns_["column"][sources_]`` names them.
    n_features_in_ : int
        The number of columns seen in `fit`.
    feature_names_in_ : ndarray of shape (n_features_in_,)
        Their names, if X had names that are all strings.

    See Also
    --------
    SelectCorrelated : Drop the columns of noise from a wide table.
    describe_clusters : Say what the clusters are, in the frame's own units.

    Notes
    -----
    It sorts each column once. On up to 2,000 rows it compares each category with up to 500 columns
    beside it, and fits the model that fills the gaps. It keeps averages and the categories' names,
    but no rows. The result is dense, with at most 30 columns for each input column. It is the same
    in every call, and for any order of the rows.

    Examples
    --------
    >>> import pandas as pd
    >>> from sklearn_stability import TableEncoder
    >>> frame = pd.DataFrame({
    ...     "name": ["Ann", "Bo", "Cy", "Di", "Ed"],
    ...     "age": [25, 32, None, 58, 61],
    ...     "housing": ["rent", "rent", "rent", "own", "own"],
    ... })
    >>> encoder = TableEncoder().fit(frame)
    >>> encoder.get_feature_names_out().tolist()
    ['age', 'housing=rent']
    >>> print(*encoder.columns_["treatment"], sep="\\n")
    left out: an identifier or free text
    standardised
    a flag; given little weight, as no link to other columns shows
    """

    def __init__(
        self,
        kinds: Mapping[Any, Any] | None = None,
        missing_values: Iterable[Any] | Mapping[Any, Any] | None = None,
        weights: Mapping[Any, float] | None = None,
    ) -> None:
        self.kinds = kinds
        self.missing_values = missing_values
        self.weights = weights

    def fit(self, X: Table, y: object = None) -> "TableEncoder":
        """Learn how to encode each column.

        Parameters
        ----------
        X : {DataFrame, array-like} of shape (n_samples, n_features)
            Columns of any type, with gaps.
        y : None
            Ignored.

        Returns
        -------
        TableEncoder
            This transformer, fitted.
        """
        self._learn(X)
        return self

    def fit_transform(self, X: Table, y: object = None) -> Array:
        """Learn how to encode each column, and encode these rows.

        Parameters
        ----------
        X : {DataFrame, array-like} of shape (n_samples, n_features)
            Columns of any type, with gaps.
        y : None
            Ignored.

        Returns
        -------
        ndarray of shape (n_samples, n_outputs)
            What `fit` and then `transform` give, with X read only once.
        """
        return self._encode(self._learn(X))

    def transform(self, X: Table) -> Array:
        """Encode rows. No row's result depends on the other rows of X.

        Parameters
        ----------
        X : {DataFrame, array-like} of shape (n_samples, n_features)
            The columns that are used, with any gaps and unseen categories. A frame may have them
            in another order, and other columns besides.

        Returns
        -------
        ndarray of shape (n_samples, n_outputs)
            Finite numbers.
        """
        check_is_fitted(self)
        coding, names, table = self._coding, self.columns_["column"], as_table(X)
        used = np.unique([*coding.owners, *(p for own in coding.dummies.values() for p in own)])
        if self._has_names and not isinstance(table, np.ndarray):
            found = _places_by_name(names[used], table.columns)
        else:
            validate_data(self, X, skip_check_array=True, reset=False)
            found = used.tolist()
        missing = {at: self._missing[p] for at, p in enumerate(used.tolist()) if p in self._missing}
        columns = stored_columns(table[:, found], names[used].tolist(), missing)
        values, kinds = np.empty((len(names), len(table))), self.columns_["kind"][used]
        values[used] = columns.values
        must_be_read = (columns.kinds != kinds) | np.isin(used, list(coding.levels))
        for at in np.flatnonzero(must_be_read).tolist():
            values[used[at]] = read_as(columns[at], kinds[at], coding.levels.get(used[at], []))
        own, (low, high) = np.searchsorted(used, coding.numbers), columns.ranges
        is_beyond = (low[own] < coding.scaling.low) | (high[own] > coding.scaling.high)
        point_out_codes(columns, np.isin(used, coding.numbers[is_beyond]), FOR_CODES)
        for head, group in coding.dummies.items():
            values[head] = codes_of_dummies(values[group], coding.switches[head])
        return self._encode(values)

    def get_feature_names_out(self, input_features: ArrayLike | None = None) -> Array:
        """Name the output columns, as "age" or "housing=rent".

        Parameters
        ----------
        input_features : array-like of str of shape (n_features_in_,), default=None
            The input columns' names. They must be those seen in `fit`, if it saw any.

        Returns
        -------
        ndarray of shape (n_outputs,)
            The names.
        """
        names = super().get_feature_names_out(input_features)
        ends = zip(names[self.sources_], self._suffixes, strict=True)
        return np.array([f"{name}{suffix}" for name, suffix in ends], dtype=object)

    @all_or_nothing
    def _learn(self, X: Table) -> Array:
        """Fit, and return an array with a row for each column, as the coding takes it."""
        table = as_table(X)
        validate_data(self, X, skip_check_array=True)
        names, self._has_names = column_names(table), not isinstance(table, np.ndarray)
        kinds, self._missing, factors = self._settings(names)
        kinds |= {place: "ignore" for place, factor in factors.items() if not factor}
        columns = stored_columns(table, names, self._missing)
        read_kinds(columns, kinds, is_frame=self._has_names)
        gaps, treatments = screen_columns(columns, {*kinds, *factors})
        if treatments.all():
            reasons = (f"{name!r} was {why}" for name, why in zip(names, treatments, strict=True))
            raise ValueError(
                f"No column can be used, with {len(table)} sample(s): {listed(reasons)}."
            )
        point_out_codes(columns, treatments == "", FOR_CODES)
        coding, self._gap_model, weights = learn_coding(columns, treatments, kinds, factors)

        self._coding, self._marks_gaps = coding, True
        self.sources_, self._suffixes = coding.outputs()
        self._factors = np.ones(len(coding.owners))
        for place, factor in factors.items():
            group = next((own for own in coding.dummies.values() if place in own), [place])
            self._factors[coding.owners == group[0]] = factor
            weights[group] = factor * (weights[group] > 0)
        self.columns_ = {
            "column": np.fromiter(names, object, len(names)),
            "kind": columns.kinds,
            "gaps": gaps,
            "treatment": treatments,
            "weight": weights,
            "n_outputs": np.bincount(self.sources_, minlength=len(names)),
        }
        return columns.values

    def _settings(self, names: list[Any]) -> tuple[dict[int, Any], ...]:
        """`kinds`, `missing_values` and `weights`, checked and by the columns' places."""
        places = {} if self._has_names else {place: place for place in range(len(names))}
        places |= {name: place for place, name in enumerate(names)}

        def by_place(setting: Any, name: str) -> dict[int, Any]:
            if not isinstance(setting, Mapping | None):
                raise TypeError(f"{name} must be a dict with columns as its keys; got {setting!r}.")
            if unknown := [repr(key) for key in setting or {} if key not in places]:
                raise ValueError(
                    f"{name} names {listed(unknown)}, but the columns of X are "
                    f"{listed(map(repr, names))}."
                )
            return {places[key]: value for key, value in (setting or {}).items()}

        kinds, codes = by_place(self.kinds, "kinds"), self.missing_values
        for place, kind in kinds.items():
            if np.ndim(kind) != 1:
                check_option(kind, f"kinds[{names[place]!r}]", KINDS)
        codes = codes if isinstance(codes, Mapping | None) else dict.fromkeys(names, codes)
        missing = {
            place: list(own) if np.iterable(own) and not isinstance(own, str) else [own]
            for place, own in by_place(codes, "missing_values").items()
        }
        factors = {
            place: check_real(factor, f"weights[{names[place]!r}]")
            for place, factor in by_place(self.weights, "weights").items()
        }
        return kinds, missing, factors

    def _encode(self, values: Array) -> Array:
        encoded = self._coding.encode(values)
        is_gap = np.isnan(encoded)
        if not is_gap.any():
            return np.multiply(encoded, self._factors, out=encoded)
        if len(empty := np.flatnonzero(is_gap.all(axis=1))):
            warn(
                f"These rows are empty in every column that is used: {listed(empty)} (counting "
                "from 0). Their values are made up, so their clusters mean nothing."
            )
        self._gap_model.fill(encoded, is_gap)
        self._coding.snap(encoded, is_gap)
        encoded *= self._factors
        if self._marks_gaps:
            encoded.T[is_gap.T] = mark_filled(encoded.T[is_gap.T])
        return encoded

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.string = True
        return tags


def _places_by_name(wanted: Array, names: list[Any]) -> list[int]:
    places = {name: place for place, name in enumerate(names)}
    if lacking := [repr(name) for name in wanted if name not in places]:
        raise ValueError(
            f"X lacks {listed(lacking)}. Its feature names should match those seen in fit."
        )
    return [places[name] for name in wanted]
