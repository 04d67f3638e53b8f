"""Heap dumps from the current Java and Rubies."""
import pytest

from support import from_conda
from tools.snapshot import java_checks, ruby_checks
from tools.snapshot.dumps import View, compile_java, java_shop, ruby_shop


@pytest.fixture(scope="module")
def classes(tmp_path_factory):
    return compile_java(tmp_path_factory.mktemp("classes"))


@pytest.mark.parametrize("options", [
    [], ["-XX:+UseCompactObjectHeaders"],
    ["-XX:+UseCompactObjectHeaders", "-XX:-UseCompressedOops"],
], ids=" ".join)
def test_java(options, classes, tmp_path):
    with java_shop(classes, 1000, "-XX:+UseG1GC", *options,
                   bin_directory=from_conda("openjdk=25") / "bin") as jvm:
        view = View(jvm.dump(tmp_path / "dump", "-gz=1", "-parallel=2"))
        java_checks.assert_sizes_are_the_jvms(view, jvm.jcmd("GC.class_histogram"))
    java_checks.assert_fields_and_texts(view)
    java_checks.assert_threads(view)
    java_checks.assert_references(view)


@pytest.mark.parametrize("version", ["3.4", "4"])
def test_ruby(version, tmp_path):
    (path, _), sizes = ruby_shop(from_conda(f"ruby={version}") / "bin/ruby", tmp_path, 1000)
    view = View(path)
    ruby_checks.assert_is_the_file(view, path)
    ruby_checks.assert_sizes_are_rubys(view, sizes)
    ruby_checks.assert_classes_and_holders(view)
    for order in view.all("Shop::Order"):
        assert {label: node.class_name for label, node in view.fields(order).items()} == {
            "@note": "String", "@lines": "Array", "class": "class Shop::Order"}
