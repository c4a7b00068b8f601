import csv
import io

from ptanoise_core.interop.tables import Table


def test_text_in_tables_stays_text():
    table = Table(["a_b", "x"], [["=1+1", -1.5], [r"\input{x} 5%", "−2.5"]])
    assert list(csv.reader(io.StringIO(table.csv())))[1:] == [
        ["'=1+1", "-1.5"],
        [table.rows[1][0], "-2.5"],
    ]
    assert r"\textbackslash{}input\{x\} 5\% & $-$2.5" in table.latex()
