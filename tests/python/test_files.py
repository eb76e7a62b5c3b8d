"""Readers and model files, against scikit-learn's loader, pandas and the command."""

import bz2
import gzip
import io
import json
import lzma
import os
import pickle
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.datasets import load_svmlight_file

import stochopt
from stochopt import LinearClassifier, LinearRegressor, load_svmlight, load_table

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

LIBSVM = b"1 1:0.1 4:2 # 9:9\n-1 qid:3 2:1e-3\n1 3:7 40:1\n"
COMPRESSORS = {"": bytes, ".gz": gzip.compress, ".bz2": bz2.compress, ".xz": lzma.compress, ".zst": zstd.compress}


def assert_same_rows(ours, theirs):
    assert (ours[0].format, ours[0].dtype) == ("csr", theirs[0].dtype)
    assert ours[0].shape == theirs[0].shape
    assert (ours[0] != theirs[0]).nnz == 0
    assert_array_equal(ours[1], theirs[1])


@pytest.fixture
def frame(rows):
    x, amounts = rows
    table = pd.DataFrame({"size": x[:, 0], "town": np.where(x[:, 1] > 0, "Orléans", "Ulm"), "age": x[:, 2]})
    return table.assign(sold=np.where(amounts > 0, "yes", "no"))


def written(frame, path):
    frame.to_csv(path, index=False)
    return path


@pytest.mark.parametrize("text", [LIBSVM, b"2 0:1 1:1\n3 1:1\n", b"0.5 1:1 2:2\n7 1:3 2:4\n", b"1 5000000:2\n0 7:1\n"])
@pytest.mark.parametrize("zero_based", ["auto", True])
@pytest.mark.parametrize("more", [{}, {"n_features": 5_000_001, "dtype": np.float32}])
def test_svmlight_matches_scikit_learn(text, zero_based, more):
    options = {"zero_based": zero_based, **more}
    assert_same_rows(load_svmlight(io.BytesIO(text), **options), load_svmlight_file(io.BytesIO(text), **options))


@pytest.mark.parametrize("name", ["a9a", "cpusmall"])
def test_svmlight_on_public_files(public_data, name):
    path = public_data / "libsvm" / name
    assert_same_rows(load_svmlight(path), load_svmlight_file(path))


@pytest.mark.parametrize("suffix", COMPRESSORS)
def test_compressed_files(tmp_path, suffix):
    path = tmp_path / f"rows{suffix}"
    path.write_bytes(COMPRESSORS[suffix](LIBSVM))
    assert_same_rows(load_svmlight([path, str(path)]), load_svmlight_file(io.BytesIO(LIBSVM * 2)))


@pytest.mark.parametrize("suffix", list(COMPRESSORS)[1:])
def test_a_cut_archive_is_refused(tmp_path, suffix):
    path = tmp_path / f"cut{suffix}"
    path.write_bytes(COMPRESSORS[suffix](LIBSVM)[:-5])
    with pytest.raises(ValueError, match=path.name):
        load_svmlight(path)


def test_bad_files_are_named(tmp_path):
    path = tmp_path / "bad.svm"
    with pytest.raises(FileNotFoundError, match=path.name):
        load_svmlight(path)
    path.write_bytes(LIBSVM + b"1 2:x\n")
    with pytest.raises(ValueError, match=r"bad\.svm.*4"):
        load_svmlight(path)
    with pytest.warns(UserWarning, match="skipped 1"):
        assert len(load_svmlight(path, skip_bad_rows=True)[1]) == 3
    with pytest.raises(ValueError, match="n_features"):
        load_svmlight(io.BytesIO(LIBSVM), n_features=3)
    with pytest.raises(ValueError, match=path.name):
        stochopt.load(path)


def test_advice_names_keywords():
    with pytest.raises(ValueError, match=r"line 2.* encoding="):
        load_table(io.BytesIO("a,b\né,1\n".encode("cp1252")), label="b")


def test_exception_in_a_stream_reaches_the_caller():
    class Failing:
        def read(self, size):
            return 1 / 0

    with pytest.raises(ZeroDivisionError):
        load_table(Failing())


def test_svmlight_takes_a_models_columns():
    model = LinearClassifier().fit(*load_svmlight(io.BytesIO(LIBSVM)))
    x, _ = load_svmlight(io.BytesIO(b"1 2:5 99:1\n"), model=model)
    assert model.decision_function(x) == pytest.approx(5 * model.coef_[0, 1] + model.intercept_)


ZERO_BASED, SECOND_ROW = b"1 0:1 1:1\n0 1:3 2:1\n1 0:2\n", b"0 1:3 2:1\n"


@pytest.mark.parametrize("classes", [[0, 1], ["no", "yes"]])
def test_an_index_means_the_same_in_every_file(tmp_path, classes):
    x, y = load_svmlight(io.BytesIO(ZERO_BASED), zero_based=True)
    model = LinearClassifier().fit(x, np.take(classes, y.astype(int)))
    model.save(tmp_path / "model")
    row = f"{classes[0]} 1:3 2:1\n"
    for same in (model, pickle.loads(pickle.dumps(model)), stochopt.load(tmp_path / "model")):
        assert same.decision_function(load_svmlight(io.StringIO(row), model=same)[0]) == model.decision_function(x)[1]
        shifted, _ = load_svmlight(io.BytesIO(SECOND_ROW), n_features=3)
        with pytest.raises(ValueError, match="model="):
            same.predict(shifted)


def test_by_default_no_file_shifts_the_columns_of_another():
    for text, columns in (b"1 1:5 3:7\n", [5, 0, 7]), (b"1 2:6 3:7 4:8\n", [0, 6, 7]):
        assert_array_equal(load_svmlight(io.BytesIO(text))[0][:, :3].toarray(), [columns])
    with pytest.raises(ValueError, match=r"\b2\b.*index 0.*zero_based=True"):
        load_svmlight(io.BytesIO(SECOND_ROW + ZERO_BASED))
    with pytest.raises(ValueError, match="zero_based=True"):
        load_svmlight(io.BytesIO(ZERO_BASED), skip_bad_rows=True)


def test_an_unknown_first_index_is_asked_for():
    x, y = load_svmlight(io.BytesIO(ZERO_BASED), zero_based=True)
    model = LinearClassifier().fit(x.toarray(), y)
    for load in (load_svmlight, load_table):
        with pytest.raises(ValueError, match="zero_based="):
            load(io.BytesIO(SECOND_ROW), model=model)
    assert_array_equal(load_svmlight(io.BytesIO(SECOND_ROW), model=model, zero_based=True)[0].toarray(), [[0, 3, 1]])
    assert model.predict(load_table(io.BytesIO(SECOND_ROW), model=model, first_index=0)) == model.predict(x)[1]


def test_the_command_warns_of_an_assumed_first_index(command, tmp_path):
    x, y = load_svmlight(io.BytesIO(ZERO_BASED), zero_based=True)
    path, row = tmp_path / "model", tmp_path / "row"
    row.write_bytes(SECOND_ROW)
    for fitted_to, warns in (
        (x, False),
        (x.toarray(), True),
        (load_svmlight(io.BytesIO(b"1 1:1 2:1\n0 2:3 3:1\n1 1:2\n"))[0], False),
    ):
        model = LinearRegressor().fit(fitted_to, y)
        model.save(path)
        done = subprocess.run([os.environ["STOCHOPT_COMMAND"], "predict", path, row], capture_output=True, check=True)
        assert (b"--first-index" in done.stderr) == warns
        assert float(command("predict", path, row, "--first-index", "0")) == pytest.approx(model.predict(fitted_to)[1])


@pytest.mark.parametrize("other", ["b,a,y\n5,1,1\n3,2,2\n9,,4\n", "a,b,y\n100,5,1\n200,3,2\n,9,4\n"])
def test_a_table_prepared_otherwise_is_refused(other):
    table = load_table(io.StringIO("a,b,y\n1,5,1\n2,3,2\n,9,4\n"), label="y")
    model = LinearRegressor().fit(table)
    for use in (model.predict, model.partial_fit):
        with pytest.raises(ValueError, match="model="):
            use(load_table(io.StringIO(other), label="y"))
    assert_array_equal(pickle.loads(pickle.dumps(model)).predict(table), model.predict(table.X))
    assert model.predict(load_table(io.StringIO(other), model=model))[2] == model.predict(table)[2]


def test_penalty_scales_standardize(frame):
    table = load_table(io.StringIO(frame.assign(age=frame.age * 1000).to_csv(index=False)), label="sold")
    x = sp.csr_array(table.X).toarray()
    scales = np.where(np.isin(table.feature_names, ["size", "age"]), x.std(axis=0), 1)
    model = LinearClassifier(l2=1, tol=1e-12, options={"penalty_scales": table.penalty_scales}).fit(table)
    assert_allclose(model.coef_ * scales, LinearClassifier(l2=1, tol=1e-12).fit(x / scales, table.y).coef_, atol=1e-5)


def test_boolean_classes_survive_a_file(frame, tmp_path):
    frame = frame[["age", "size"]].assign(sold=frame.sold == "yes")
    for x in (frame[["age", "size"]].to_numpy(), frame[["age", "size"]]):
        model = LinearClassifier().fit(x, frame.sold)
        model.save(tmp_path / "model")
        loaded = stochopt.load(tmp_path / "model")
        assert_array_equal(loaded.predict(x), model.predict(x), strict=True)
    table = load_table(written(frame, tmp_path / "rows.csv"), model=loaded, labelled=True)
    assert loaded.score(table, table.y) == model.score(x, frame.sold)


def test_a_cache_is_named_as_one(command, frame, tmp_path):
    command("convert", written(frame, tmp_path / "rows.csv"), "--label", "sold", "-o", tmp_path / "rows")
    with pytest.raises(ValueError, match="rows is a cache"):
        load_table(tmp_path / "rows")


def test_a_table_fits_as_its_one_hot_frame(frame, tmp_path):
    table = load_table(written(frame, tmp_path / "houses.csv"), label="sold")
    dummies = pd.get_dummies(frame.drop(columns="sold"), prefix_sep="=")[table.feature_names]
    assert_array_equal(sp.csr_array(table.X).toarray(), dummies.to_numpy(float))
    assert_array_equal(table.y, frame.sold)
    model, plain = LinearClassifier().fit(table), LinearClassifier().fit(dummies, frame.sold)

    model = pickle.loads(pickle.dumps(model))
    unlabelled = load_table(written(frame[["age", "town", "size"]], tmp_path / "new.csv"), model=model)
    assert_allclose(model.predict_proba(unlabelled), plain.predict_proba(dummies), atol=1e-8)
    assert_array_equal(model.predict(unlabelled), plain.predict(dummies))
    sold = load_table(written(frame[frame.sold == "yes"], tmp_path / "sold.csv"), model=model, labelled=True)
    assert model.score(sold, sold.y) == np.mean(plain.predict(dummies)[frame.sold == "yes"] == "yes")


def test_a_tables_weights_and_offsets_are_used(rows, tmp_path):
    x, y = rows
    path = written(pd.DataFrame({"a": x[:, 0], "w": abs(x[:, 1]), "o": x[:, 2], "y": y}), tmp_path / "rows.csv")
    model = LinearRegressor().fit(load_table(path, label="y", weight="w", offset="o"))
    plain = LinearRegressor().fit(x[:, :1], y, abs(x[:, 1]), x[:, 2])
    assert_allclose(model.predict(load_table(path, model=model)), plain.predict(x[:, :1], x[:, 2]))


@pytest.mark.parametrize("encoding", ["utf-16", "cp1252", None])
def test_encodings_and_text_streams(frame, encoding):
    text = frame.to_csv(index=False)
    stream = io.BytesIO(text.encode(encoding)) if encoding else io.StringIO(text)
    table = load_table(stream, label="sold", ignore=["size", "age"], encoding=encoding)
    assert sorted(table.feature_names) == ["town=Orléans", "town=Ulm"]


@pytest.mark.parametrize(
    ("estimator", "make_y"),
    [
        (LinearClassifier("hinge", class_weight={7: 2}), lambda y: np.where(y > 0, 7, -3)),
        (LinearClassifier(l1=0.01, class_weight="balanced"), lambda y: np.array(list("bca"))[np.digitize(y, [0, 1])]),
        (LinearRegressor("huber", huber_threshold=0.5, lower=0), lambda y: np.c_[y, -y]),
        (stochopt.LogisticRegression(C=0.1, class_weight={True: 3}), lambda y: y > 0),
        (stochopt.LinearSVC(), lambda y: y > 0),
    ],
)
def test_save_and_load(rows, tmp_path, estimator, make_y):
    x, y = pd.DataFrame(rows[0], columns=["a", "b,c", "label", "é", "1"]), make_y(rows[1])
    estimator.fit(x, y).save(tmp_path / "model")
    loaded = stochopt.load(tmp_path / "model")
    assert_array_equal(loaded.predict(x), estimator.predict(x))
    assert_array_equal(loaded.coef_, estimator.coef_)
    assert_array_equal(loaded.feature_names_in_, x.columns)
    assert (loaded.gap_, loaded.stop_reason_) == (estimator.gap_, estimator.stop_reason_)
    if type(loaded) is type(estimator):
        assert_array_equal(loaded.fit(x, y).coef_, estimator.coef_)


def test_a_failed_save_raises(rows, tmp_path):
    with pytest.raises(OSError, match="missing"):
        LinearRegressor().fit(*rows).save(tmp_path / "missing" / "model")
    with pytest.raises(ValueError, match="softmax"):
        stochopt.SGDClassifier("log_loss").fit(rows[0], np.arange(200) % 3).save(tmp_path / "model")


def test_the_commands_model_scores_a_csv_here(command, frame, tmp_path):
    path = written(frame, tmp_path / "houses.csv")
    command("train", path, "--label", "sold", "-o", tmp_path / "model")
    model = stochopt.load(tmp_path / "model")
    expected = pd.read_csv(io.StringIO(command("predict", tmp_path / "model", path, "--proba")))
    assert_allclose(model.predict_proba(load_table(path, model=model)), expected[model.classes_], atol=1e-6)


def test_the_command_scores_with_a_model_from_here(command, frame, tmp_path):
    x = frame[["age", "size"]]
    model = LinearClassifier().fit(x, frame.sold)
    model.save(tmp_path / "model")
    path = written(frame, tmp_path / "houses.csv")
    assert command("predict", tmp_path / "model", path).split() == model.predict(x).tolist()
    scores = json.loads(command("eval", tmp_path / "model", path, "--json"))
    assert scores["accuracy"] == pytest.approx(model.score(x, frame.sold))


def test_adult_reaches_its_published_optimum(public_data):
    model = LinearClassifier().fit(load_table(public_data / "tables/adult.csv", label="target"))
    assert model.objective_ == pytest.approx(0.3166259822, rel=1e-4)
