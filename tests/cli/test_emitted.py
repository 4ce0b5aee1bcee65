"""A .cu and its .cl differ only in the prelude, the function nodes and the index blocks."""

import re

from common import InFolder

OWN_TO_A_TARGET = [
    r"^__attribute__\(\(always_inline\)\) ",
    # The prelude.
    r"^(static|__device__) inline [^(\n]*\bgk_\w+\(([^\n]*\}$|.*?^\}$)",
    r"^#(?!pragma unroll)(\\\n|[^\n])*",
    r"^typedef [\w ]+;$",
    r"^__constant sampler_t gk_[^\n]*",
    r"^// Build with [^\n]*",
    # A function's signature, and a kernel's launch and shared variables.
    r'^(__kernel|extern "C" __global__|static inline|__device__ inline) .*?\{$',
    r"^// \w+ is (a texture object|an image) of .*?\.$",
    r"^// Give it [^\n]*",
    r"^    (GK_UNUSED )?(extern __shared__|__shared__|__local) [^\n]*",
    r"^    [^\n]*\bgk_shared\b[^\n]*",
    # The index block.
    r"^    \w+ \w+ =[^;]*\b(threadIdx|blockIdx|get_global_id|get_local_id|get_group_id)\b[^;]*;",
]


def common_part(path):
    text = path.read_text()
    for pattern in OWN_TO_A_TARGET:
        text = re.sub(pattern, "", text, flags=re.MULTILINE | re.DOTALL)
    return [line for line in text.splitlines() if line]


class Emitted(InFolder):
    def test_bodies_are_the_same_text(self):
        lines = 0
        for cuda in self.emitted(".cu"):
            body = common_part(cuda)
            self.assertEqual("\n".join(body), "\n".join(common_part(cuda.with_suffix(".cl"))), cuda.name)
            lines += len(body)
        self.assertGreater(lines, 1000)

    def test_emulated_lanes_are_not_unrolled(self):
        # Pins: PoCL takes many seconds to compile unrolled copies of a barrier.
        self.write(
            "fold.gk",
            "kernel fold(int x[32]) blocks (b < 1) threads (t < 32) {\n"
            "    unroll(5);\n"
            "    for (int i = 0; i < 5; i++) x[t] += lane_xor(x[t], 1 << i);\n"
            "}\n",
        )
        for profile, unrolls in ("nvidia", True), ("cpu", False):
            self.gkc("fold.gk", "--host", "--profile", profile, "-o", "fold.cl")
            self.assertEqual("#pragma unroll 5" in (self.folder / "fold.cl").read_text(), unrolls, profile)
