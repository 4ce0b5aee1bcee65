"""Tables as people save them: the right values, or a message that names the place and the cause."""

import random

import numpy as np
from common import InFolder

SOURCE = """
struct body { long id; float2 at; bool fixed; };
kernel grid(double a[h][w]) {}
kernel list(double a[n]) {}
kernel longs(long a[h][w], ulong b[n]) {}
kernel bytes(uchar a[n]) {}
kernel bodies(body a[n]) {}
kernel reals(double a[h][w], float b[n], half c[n], float3 d[m]) {}
"""
PLAIN = [[1.5, -2], [3, 4000]]


class Tables(InFolder):
    def setUp(self):
        super().setUp()
        self.write("k.gk", SOURCE)

    def read(self, entry, text, *more, name="a.csv"):
        self.write(name, text)
        self.gkc("run", "k.gk", entry, f"a={name}", "-o", "a=out.npy", *more)
        return np.load(self.folder / "out.npy").tolist()

    def refuses(self, entry, text, words, *more):
        with self.subTest(text):
            self.write("a.csv", text)
            self.refused(words, "run", "k.gk", entry, "a=a.csv", *more)

    def test_every_way_to_save_one_table(self):
        for name, text in (
            ("a.csv", "1.5,-2\n3,4e3"),
            ("a.CSV", "\ufeffx,y\r\n1.5,-2\r\n\r\n3,4000\r\n,\r\n"),
            ("a.csv", "# note\rx,y\r1.5,-2\r3,4000\r"),
            ("a.csv", "sep=;\nx;y\n1,5;-2\n3;4000\n"),
            ("a.csv", "1,50;\u22122\n3;4.000,0\n"),
            ("a.csv", "1,5;-2\n3;4\u202f000\n"),
            ("a.csv", '1.5,-2\n3,"4,000.00"\n'),
            ("a.tsv", "Größe\tTiefe\n1,5\t-2\n3\t4000\n".encode("latin-1")),
            ("a.txt", "Run 7\nx y\n  1.5D+00 \t -2 # first\n\t3\t\t+4000\n"),
            ("a.csv", 'Run 7, by day,\nExported,2024\n"x\n(m)","y ""2"""\n"1.5", -2,\n3,\u00a04000 ,\n'),
            ("a.csv", "time,450nm\n1.5,-2\n3,4000\n"),
            ("a.csv", ",x,y\n,1.5,-2\n,3,4000\n"),
            ("a.csv", ",0,1\n0,1.5,-2\n1,3,4000\n"),
            ("a.csv", '"","x","y"\n"1",1.5,-2\n"2",3,4000\n'),
            ("a.txt", "x | y\n1.5 | -2\n3 | 4000\n"),
        ):
            with self.subTest(text):
                self.assertEqual(self.read("grid", text, name=name), PLAIN)

    def test_no_row_is_dropped_and_no_value_is_guessed(self):
        for text, words in (
            ("1,2\n4,5\n6\n", "a.csv:3: this row has 1 column, but line 1 has 2"),
            ("1,2\n4,oops\n", "a.csv:2: column 2 has 'oops'"),
            ("1,oops\n3,4\n", "a.csv:1: column 2 has 'oops'"),
            ("x,y\noops,2\n3,4\n", "a.csv:2: column 1 has 'oops'"),
            ("x,y\nNA,NA\n3,4\n", "a.csv:2: column 1 has 'NA'"),
            ("1,2\n#N/A,3\n", "a.csv:2: column 1 has '#N/A'"),
            ("1,,3\n4,5,6\n", "a.csv:1: column 2 is empty"),
            (",2,3\n4,5,6\n", "a.csv:1: column 1 is empty"),
            ("x,y,z\n1,2,\n", "a.csv:1: this line has 3 columns"),
            ("x,y\n1,5,2,5\n", "a.csv:1: this line has 2 columns"),
            (",x\n5,1\n6,2\n", "a.csv:2: column 1 has no name"),
            (",0,1\n,2,3\n", "a.csv:1: this may be a header"),
            ('1,2\n3,"4\n', "a.csv:2: a quote"),
            ("1,2\n3,1e999\n", "'1e999'"),
            ("when,x\n2024-01-31,1\n", "a.csv:2: column 1 has '2024-01-31'"),
            ("1,5;2.5\n", "another decimal mark"),
            ("1,5;2\n3;4\n5;2.5\n", "another decimal mark"),
            ("1.234;2\n", "'1.234' may part thousands"),
            ('1,"1,234"\n', "'1,234' may part thousands"),
            ("x,y\n", "no row of numbers"),
            ("", "a.csv is empty"),
            ("1,2\n".encode("utf-16"), "UTF-16"),
        ):
            self.refuses("grid", text, words)
        self.refuses("bytes", "1\n300\n", "a.csv:2: column 1 has 300, which uchar cannot hold")
        self.refuses("list", '1\n""\n3\n', "a.csv:2: column 1 is empty")
        for first in ("oops", "about 1.5", "\uff11\uff0e\uff15"):
            self.refuses("list", f"weight\n{first}\n2\n", f"'{first}'")
        self.refuses("list", "1,5\n2,25\n", "--decimal comma")

    def test_what_settles_a_doubtful_mark(self):
        self.assertEqual(self.read("grid", "1.234;2\n", "--decimal", "comma"), [[1234, 2]])
        self.assertEqual(self.read("grid", "1.234;0.5\n"), [[1.234, 0.5]])
        self.assertEqual(self.read("grid", "1.234;1.234,5\n"), [[1234, 1234.5]])
        self.assertEqual(self.read("grid", "1,234;2\n"), [[1.234, 2]])
        self.assertEqual(self.read("list", "1,5\n2\n", "--decimal", "comma"), [1.5, 2])

    def test_one_row_or_one_column_is_a_list(self):
        self.assertEqual(self.read("grid", "1\n2\n"), [[1], [2]])
        self.write("row.csv", "7,9\n")
        self.write("column.txt", "Run 7\nweight\n2\n2\n")
        self.assertEqual(self.gkc("eval", "x / y", "x=row.csv", "y=column.txt"), "[3, 4]\n")
        self.write("column.txt", "2\n2.0\n")
        self.assertEqual(self.gkc("eval", "x / y", "x=row.csv", "y=column.txt"), "[3.5, 4.5]\n")

    def test_64_bit_integers_stay_exact(self):
        text = f"{2**53 + 1},1.0\n{-(2**63)},{2**63 - 1}.0\n"
        self.write("b.csv", f"{2**64 - 1}\n")
        self.assertEqual(self.read("longs", text, "b=b.csv", "-o", "b=c.csv"), [[2**53 + 1, 1], [-(2**63), 2**63 - 1]])
        self.assertEqual((self.folder / "c.csv").read_text(), f"{2**64 - 1}\n")
        self.refused("no double holds exactly", "eval", "x", "x=a.csv")
        self.refuses("longs", f"{-(2**63) - 1}\n", "long cannot hold", "n=0")

    def test_decimals_round_as_python_rounds_them(self):
        rng = random.Random(1)
        forms = ("{:.1f}", "{:.6f}", "{:.9e}", "{:.14e}", "{:.15g}", "{!r}", "{:.18e}")
        cells = [rng.choice(forms).format(rng.uniform(-1, 1) * 10.0 ** rng.randint(-25, 25)) for _ in range(20_000)]
        self.assertEqual(self.read("list", "\n".join(cells)), [float(cell) for cell in cells])

    def test_what_is_written_reads_back_to_the_same_bits(self):
        rng = np.random.default_rng(2)
        arrays = {}
        for name, code, shape in (
            ("a", "f8", (50, 9)),
            ("b", "f4", (2000,)),
            ("c", "f2", (2000,)),
            ("d", "f4", (1, 3)),
        ):
            values = np.frombuffer(rng.bytes(np.prod(shape) * int(code[1])), code).reshape(shape).copy()
            values[np.isnan(values)] = np.nan
            values.flat[:3] = -0.0, -np.inf, 1
            np.save(self.folder / f"{name}.npy", arrays.setdefault(name, values))
        tables = ["a=a.csv", "b=b.tsv", "c=c.txt", "d=d.txt"]
        self.gkc("run", "k.gk", "reals", *(f"{n}={n}.npy" for n in arrays), *(f"-o{table}" for table in tables))
        self.gkc("run", "k.gk", "reals", *tables, *(f"-o{n}={n}.bin" for n in arrays))
        for name, values in arrays.items():
            self.assertEqual((self.folder / f"{name}.bin").read_bytes(), values.tobytes())
        self.assertEqual(np.loadtxt(self.folder / "a.csv", delimiter=",").tobytes(), arrays["a"].tobytes())

    def test_an_empty_array_reads_back(self):
        self.gkc("eval", "x", "x=[]", "-o", "e.csv")
        shown = self.gkc("run", "k.gk", "reals", "a=e.csv", "b=e.csv", "c=[]", "d=e.csv")
        self.assertEqual(shown, "double a[0][0] = []\nfloat b[0] = []\nhalf c[0] = []\nfloat d[0][3] = []\n")

    def test_a_header_sends_columns_to_fields(self):
        written = f"id,at.x,at.y,fixed\n{2**62 + 1},0.5,2.0,1\n"
        for text in (written, f"Fixed,at.y,id,at[0]\ntrue,2,{2**62 + 1},.5\n", f"{2**62 + 1};0,5;2;1\n"):
            self.read("bodies", text, "-o", "a=out.csv")
            self.assertEqual((self.folder / "out.csv").read_text(), written)
        self.refuses("bodies", "x,y,id,fixed\n1,2,3,0\n", "'id' is not in the column")
        self.refuses("bodies", "1,2,3\n", "structs of 4 numbers")
