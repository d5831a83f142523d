"""From a frame as it comes to a matrix that is fit for distances."""

from collections.abc import Iterable

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import OneToOneFeatureMixin, TransformerMixin
from sklearn.preprocessing import normalize
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted, validate_data

from ..utils._storage import StoredEstimator
from ..utils._typing import Array, Table
from ..utils._validation import all_or_nothing
from ._coding import Coding, as_one_column, goes_with_others, learn_coding
from ._columns import as_table, column_names, read_as, read_columns
from ._gaps import as_donors, fill_gaps

# So many rows fill the gaps, and show which columns go together. 250 to 1,000 do equally well.
N_DONORS = 500


class TableEncoder(OneToOneFeatureMixin, TransformerMixin, StoredEstimator):
    """Turn a pandas or polars frame, as it comes, into a matrix that is fit for distances.

    Each column gets about the same weight, whatever its units. Numbers, dates and durations are
    standardised, skewed amounts after a logarithm. Categories become indicators. Identifiers,
    free text, constants and columns that are mostly gaps are left out. Each remaining gap takes
    its value from a similar row. The manual's page "How do I get my table in?" has the policy.

    Attributes
    ----------
    columns_ : dict of ndarray of shape (n_features_in_,)
        Ready for `pandas.DataFrame`, with a row for each input column: `column`, its name;
        `kind`, which is "number", "boolean", "date", "duration", "ordered", "category" or
        "identifier"; `gaps`, their share; `treatment`, what was done to it or why it was left
        out; and `n_outputs`, which is 0 if it was left out.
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
    It sorts each column once, and compares each row that has a gap with 500 others. On those 500
    rows it also compares each category with every other column. It keeps them, encoded, so a
    stored encoder holds some of your data. The result is dense, with at most 30 columns for each
    input column, and is not random.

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
    >>> encoder.columns_["treatment"].tolist()
    ['left out: an identifier or free text', 'standardised', 'a flag']
    """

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
        values = self._learn(X)
        return self._encode(values, len(values[0]))

    def transform(self, X: Table) -> Array:
        """Encode rows. No row's result depends on the other rows of X.

        Parameters
        ----------
        X : {DataFrame, array-like} of shape (n_samples, n_features)
            The columns seen in `fit`. They may have new gaps and unseen categories.

        Returns
        -------
        ndarray of shape (n_samples, n_outputs)
            Finite numbers.
        """
        check_is_fitted(self)
        table = as_table(X)
        validate_data(self, X, skip_check_array=True, reset=False)
        self._check_order(column_names(table))
        values = (
            read_as(table, position, self.columns_["column"][position], coding.kind, coding.levels)
            for position, coding in self._used()
        )
        return self._encode(values, len(table))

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
        return np.array(
            [f"{names[place]}{end}" for place, coding in self._used() for end in coding.suffixes],
            dtype=object,
        )

    @all_or_nothing
    def _learn(self, X: Table) -> list[Array]:
        """Fit, and return the values of the columns that are used."""
        table = as_table(X)
        validate_data(self, X, skip_check_array=True)
        names, n_rows = column_names(table), len(table)
        codings, values = map(
            list, zip(*map(learn_coding, read_columns(table, names)), strict=True)
        )
        used = [place for place, coding in enumerate(codings) if coding.suffixes]
        if not used:
            reasons = [
                f"{name!r} was {c.treatment}" for name, c in zip(names[:10], codings, strict=False)
            ]
            raise ValueError(
                f"No column can be used, with {n_rows} sample(s): {'; '.join(reasons)}."
            )

        rows = np.random.RandomState(0).permutation(n_rows)[:N_DONORS]

        def sample() -> tuple[Array, Array]:
            parts = [codings[place].encode(values[place][rows]) for place in used]
            return np.hstack(parts), np.repeat(used, [part.shape[1] for part in parts])

        encoded, sources = sample()
        unit = normalize(np.nan_to_num(encoded), axis=0)
        for place in used:
            if len(codings[place].suffixes) > 1 and not goes_with_others(unit, sources == place):
                codings[place] = as_one_column(codings[place], values[place])
        encoded, self.sources_ = sample()
        self._donors, self._codings = as_donors(encoded), list(map(vars, codings))
        self.columns_ = {
            "column": np.fromiter(names, object, len(names)),
            "kind": np.array([coding.kind for coding in codings], dtype=object),
            "gaps": np.array([np.isnan(column).mean() for column in values]),
            "treatment": np.array([coding.treatment for coding in codings], dtype=object),
            "n_outputs": np.bincount(self.sources_, minlength=len(names)),
        }
        return [values[place] for place in used]

    def _check_order(self, names: list[object]) -> None:
        """Scikit-learn checks no names that are numbers, and in 1.6 none of a polars 2 frame."""
        places = {name: place for place, name in enumerate(self.columns_["column"])}
        for place, name in enumerate(names):
            if places.get(name, place) != place:
                raise ValueError(
                    f"The columns must be in the same order as in fit, but {name!r} has moved."
                )

    def _used(self) -> list[tuple[int, Coding]]:
        return [
            (place, Coding(**self._codings[place])) for place in np.unique(self.sources_).tolist()
        ]

    def _encode(self, values: Iterable[Array], n_rows: int) -> Array:
        encoded, start = np.empty((n_rows, len(self.sources_)), order="F"), 0
        for (_, coding), column in zip(self._used(), values, strict=True):
            encoded[:, start : start + len(coding.suffixes)] = coding.encode(column)
            start += len(coding.suffixes)
        fill_gaps(encoded, self._donors)
        return encoded

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.string = True
        return tags
