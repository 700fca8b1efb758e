"""Triton's own answers about layouts, through its `gluon_ir` bindings."""

from triton._C.libtriton import gluon_ir, ir, nvidia

from warploom.dialects import encodings


def _lists(bases):
    return [list(image) for image in bases]


class Oracle:
    def __init__(self):
        self.context = ir.context()
        ir.load_dialects(self.context)
        nvidia.load_dialects(self.context)
        self.builder = gluon_ir.GluonOpBuilder(self.context, "cuda:100")
        kind = self.builder.get_function_ty([], [])
        self.module = self.builder.create_module()
        function = self.builder.get_or_insert_function(self.module, "f", kind, "public", False)
        self.module.push_back(function)
        self.builder.set_insertion_point_to_start(function.add_entry_block())

    def attribute(self, e):
        """Triton's attribute for one of our encodings."""
        b, cga = self.builder, _lists(e.cga)
        match e:
            case encodings.BlockedEncodingAttr():
                counts = e.size_per_thread, e.threads_per_warp, e.warps_per_cta
                return b.get_blocked_layout(*counts, e.order, cga)
            case encodings.SliceEncodingAttr():
                return b.get_slice_layout(e.dim, self.attribute(e.parent))
            case encodings.NvidiaMmaEncodingAttr():
                version = [e.version_major, e.version_minor]
                return b.get_mma_layout(version, e.warps_per_cta, cga, e.instr_shape)
            case encodings.DotOperandEncodingAttr():
                return b.get_dot_operand_layout(e.op_idx, self.attribute(e.parent), e.k_width)
            case encodings.LinearDistributedEncoding():
                return b.get_distributed_linear_layout(*map(_lists, e.data), e.layout.shape)
            case encodings.SwizzledSharedEncodingAttr():
                return b.get_swizzled_shared_layout(e.vec, e.per_phase, e.max_phase, e.order, cga)
            case encodings.NVMMASharedEncodingAttr():
                swizzle = e.swizzling_byte_width, e.element_bit_width
                return b.get_nvmma_shared_layout(*swizzle, e.transposed, e.fp4_padded, cga, e.rank)
            case encodings.SharedLinearEncodingAttr():
                return b.get_shared_linear_layout(_lists(e.offset), _lists(e.block), e.alignment)
            case encodings.TensorMemoryEncodingAttr():
                block = e.block_m, e.block_n
                return b.get_tensor_memory_layout(
                    block, e.col_stride, cga, e.two_ctas, e.fp4_padded
                )
            case encodings.TensorMemoryScalesEncodingAttr(block_rep_order="mnThenK"):
                return b.get_tensor_memory_scales_layout(cga)
        return None

    def bases(self, shape, encoding):
        """Triton's linear form, by input dimension. It aborts where there is none."""
        found = self.builder.to_linear_layout(self.attribute(encoding), list(shape))
        fields = {"reg_bases": "register", "lane_bases": "lane", "warp_bases": "warp"}
        fields |= {"offset_bases": "offset", "block_bases": "block", "rows": "row", "cols": "col"}
        return {
            name: tuple(map(tuple, getattr(found, field)))
            for field, name in fields.items()
            if hasattr(found, field)
        }

    def view_type(self, kind, shape, encoding, argument=None):
        """The text of the type that Triton's builder infers for a view of 16-bit elements."""
        b, attribute = self.builder, self.attribute(encoding)
        if kind.startswith("memdesc"):
            type = b.get_shared_mem_desc_ty(b.get_half_ty(), shape, attribute, shape)
        else:
            type = b.get_distributed_ty(b.get_half_ty(), shape, attribute)
        source = b.create_poison(type)
        match kind:
            case "reshape":
                view = b.create_reshape(source, argument, False)
            case "join":
                view = b.create_join(source, source)
            case "split":
                view = b.create_split(source)[0]
            case _:
                view = getattr(b, f"create_{kind}")(source, argument)
        return str(view.get_type())
