// From after GPUFuseAndHoistParallelLoopsPass: iree-codegen-gpu-fuse-and-hoist-parallel-loops ('func.func' operation: @mm_dispatch_0_matmul_16x16x16_f16xf16xf32)
#executable_target_rocm_hsaco_fb = #hal.executable.target<"rocm", "rocm-hsaco-fb", {abi = "hip", iree.encoding.resolver = #iree_gpu.gpu_encoding_resolver<>, iree_codegen.default_tuning_spec = #rocm.builtin.tuning_module<"iree_default_tuning_spec_gfx942.mlir">, iree_codegen.target_info = #iree_gpu.target<arch = "gfx942", features = "", wgp = <compute = fp64|fp32|fp16|int64|int32|int16|int8, storage = b64|b32|b16|b8, subgroup = shuffle|arithmetic, dot = dp4xi8toi32, mma = [<MFMA_F32_16x16x16_BF16>, <MFMA_F32_32x32x8_BF16>, <MFMA_F32_16x16x32_F8E5M2FNUZ>, <MFMA_F32_16x16x32_F8E5M2FNUZ_F8E4M3FNUZ>, <MFMA_F32_16x16x32_F8E4M3FNUZ>, <MFMA_F32_16x16x32_F8E4M3FNUZ_F8E5M2FNUZ>, <MFMA_F32_32x32x16_F8E5M2FNUZ>, <MFMA_F32_32x32x16_F8E5M2FNUZ_F8E4M3FNUZ>, <MFMA_F32_32x32x16_F8E4M3FNUZ>, <MFMA_F32_32x32x16_F8E4M3FNUZ_F8E5M2FNUZ>, <MFMA_I32_16x16x32_I8>, <MFMA_I32_32x32x16_I8>, <MFMA_F64_16x16x4_F64>, <MFMA_F32_16x16x4_F32>, <MFMA_F32_16x16x16_F16>, <MFMA_F32_32x32x8_F16>, <MFMA_F32_4x4x4x16B_F16>, <MFMA_F32_16x16x4x4B_F16>, <MFMA_F32_32x32x4x2B_F16>, <MFMA_F32_4x4x4x16B_BF16>, <MFMA_F32_16x16x4x4B_BF16>, <MFMA_F32_32x32x4x2B_BF16>, <MFMA_F32_4x4x1x16B_F32>, <MFMA_F32_16x16x1x4B_F32>, <MFMA_F32_32x32x1x2B_F32>, <MFMA_F64_4x4x4x4B_F64>, <MFMA_I32_4x4x4x16B_I8>, <MFMA_I32_16x16x4x4B_I8>, <MFMA_I32_32x32x4x2B_I8>], subgroup_size_choices = [64], max_workgroup_sizes = [1024, 1024, 1024], max_thread_count_per_workgroup = 1024, max_workgroup_memory_bytes = 65536, max_workgroup_counts = [2147483647, 2147483647, 2147483647], max_load_instruction_bits = 128, simds_per_wgp = 4, vgpr_space_bits = 16384, dma_sizes = [32], workgroup_memory_bank_count = 32>>, ukernels = "none"}>
#map = affine_map<(d0, d1, d2, d3) -> (d0 + d1 + d2 * 64 + d3 * 64)>
#map1 = affine_map<(d0) -> (d0 * 4)>
#map2 = affine_map<(d0, d1, d2) -> (d0, d2)>
#map3 = affine_map<(d0, d1, d2) -> (d2, d1)>
#map4 = affine_map<(d0, d1, d2) -> (d0, d1)>
#pipeline_layout = #hal.pipeline.layout<bindings = [#hal.pipeline.binding<storage_buffer, "ReadOnly|Indirect">, #hal.pipeline.binding<storage_buffer, "ReadOnly|Indirect">, #hal.pipeline.binding<storage_buffer, Indirect>], flags = Indirect>
#translation = #iree_codegen.translation_info<pipeline = #iree_gpu.pipeline<TileAndFuse> workgroup_size = [64, 1, 1] subgroup_size = 64, {gpu_pipeline_options = #iree_gpu.pipeline_options<prefetch_num_stages = 2, no_reduce_shared_memory_bank_conflicts = false, use_igemm_convolution = false>}>
#device_target_hip = #hal.device.target<"hip", [#executable_target_rocm_hsaco_fb]> : !hal.device
module attributes {stream.affinity.default = #hal.device.affinity<@__device_0>} {
  util.global private @__device_0 = #device_target_hip
  hal.executable private @mm_dispatch_0 {
    hal.executable.variant public @rocm_hsaco_fb target(#executable_target_rocm_hsaco_fb) {
      hal.executable.export public @mm_dispatch_0_matmul_16x16x16_f16xf16xf32 ordinal(0) layout(#pipeline_layout) count(%arg0: !hal.device) -> (index, index, index) {
        %x, %y, %z = iree_tensor_ext.dispatch.workgroup_count_from_slice()
        hal.return %x, %y, %z : index, index, index
      }
      builtin.module {
        func.func @mm_dispatch_0_matmul_16x16x16_f16xf16xf32() attributes {translation_info = #translation} {
          %c64 = arith.constant 64 : index
          %cst = arith.constant 0.000000e+00 : f32
          %c0 = arith.constant 0 : index
          %0 = hal.interface.binding.subspan layout(#pipeline_layout) binding(0) alignment(64) offset(%c0) flags("ReadOnly|Indirect") : memref<16x16xf16, #hal.descriptor_type<storage_buffer>>
          %1 = amdgpu.fat_raw_buffer_cast %0 resetOffset : memref<16x16xf16, #hal.descriptor_type<storage_buffer>> to memref<16x16xf16, #amdgpu.address_space<fat_raw_buffer>>
          %2 = hal.interface.binding.subspan layout(#pipeline_layout) binding(1) alignment(64) offset(%c0) flags("ReadOnly|Indirect") : memref<16x16xf16, #hal.descriptor_type<storage_buffer>>
          %3 = amdgpu.fat_raw_buffer_cast %2 resetOffset : memref<16x16xf16, #hal.descriptor_type<storage_buffer>> to memref<16x16xf16, #amdgpu.address_space<fat_raw_buffer>>
          %4 = hal.interface.binding.subspan layout(#pipeline_layout) binding(2) alignment(64) offset(%c0) flags(Indirect) : memref<16x16xf32, #hal.descriptor_type<storage_buffer>>
          %5 = amdgpu.fat_raw_buffer_cast %4 resetOffset : memref<16x16xf32, #hal.descriptor_type<storage_buffer>> to memref<16x16xf32, #amdgpu.address_space<fat_raw_buffer>>
          %6 = iree_codegen.load_from_buffer %1 : memref<16x16xf16, #amdgpu.address_space<fat_raw_buffer>> -> tensor<16x16xf16>
          %7 = iree_codegen.load_from_buffer %3 : memref<16x16xf16, #amdgpu.address_space<fat_raw_buffer>> -> tensor<16x16xf16>
          %8 = tensor.empty() : tensor<16x16xf32>
          %9 = scf.forall (%arg0) in (1) shared_outs(%arg1 = %8) -> (tensor<16x16xf32>) {
            %10 = bufferization.alloc_tensor() <{memory_space = #gpu.address_space<workgroup>}> : tensor<16x16xf16>
            %11 = bufferization.alloc_tensor() <{memory_space = #gpu.address_space<workgroup>}> : tensor<16x16xf16>
            %12 = scf.forall (%arg2, %arg3, %arg4) in (1, 1, 64) shared_outs(%arg5 = %arg1) -> (tensor<16x16xf32>) {
              %expanded = tensor.expand_shape %arg5 [[0, 1], [2, 3]] output_shape [1, 16, 1, 16] : tensor<16x16xf32> into tensor<1x16x1x16xf32>
              %13 = iree_gpu.barrier_region ins(%11 : tensor<16x16xf16>) {
              ^bb0(%arg6: tensor<16x16xf16>):
                %27 = scf.for %arg7 = %c0 to %c64 step %c64 iter_args(%arg8 = %arg6) -> (tensor<16x16xf16>) {
                  %28 = affine.apply #map(%arg7, %arg4, %c0, %c0)
                  %29:2 = affine.delinearize_index %28 into (16, 4) : index, index
                  %30 = affine.apply #map1(%29#1)
                  %extracted_slice_6 = tensor.extract_slice %arg8[%29#0, %30] [1, 4] [1, 1] : tensor<16x16xf16> to tensor<1x4xf16>
                  %extracted_slice_7 = tensor.extract_slice %6[%29#0, %30] [1, 4] [1, 1] : tensor<16x16xf16> to tensor<1x4xf16>
                  %31 = linalg.copy {lowering_config = #iree_gpu.derived_thread_config} ins(%extracted_slice_7 : tensor<1x4xf16>) outs(%extracted_slice_6 : tensor<1x4xf16>) -> tensor<1x4xf16>
                  %inserted_slice = tensor.insert_slice %31 into %arg8[%29#0, %30] [1, 4] [1, 1] : tensor<1x4xf16> into tensor<16x16xf16>
                  scf.yield %inserted_slice : tensor<16x16xf16>
                } {unroll_loop}
                iree_gpu.yield %27 : tensor<16x16xf16>
              } : tensor<16x16xf16>
              %14 = iree_gpu.barrier_region ins(%10 : tensor<16x16xf16>) {
              ^bb0(%arg6: tensor<16x16xf16>):
                %27 = scf.for %arg7 = %c0 to %c64 step %c64 iter_args(%arg8 = %arg6) -> (tensor<16x16xf16>) {
                  %28 = affine.apply #map(%arg7, %arg4, %c0, %c0)
                  %29:2 = affine.delinearize_index %28 into (16, 4) : index, index
                  %30 = affine.apply #map1(%29#1)
                  %extracted_slice_6 = tensor.extract_slice %arg8[%29#0, %30] [1, 4] [1, 1] : tensor<16x16xf16> to tensor<1x4xf16>
                  %extracted_slice_7 = tensor.extract_slice %7[%29#0, %30] [1, 4] [1, 1] : tensor<16x16xf16> to tensor<1x4xf16>
                  %31 = linalg.copy {lowering_config = #iree_gpu.derived_thread_config} ins(%extracted_slice_7 : tensor<1x4xf16>) outs(%extracted_slice_6 : tensor<1x4xf16>) -> tensor<1x4xf16>
                  %inserted_slice = tensor.insert_slice %31 into %arg8[%29#0, %30] [1, 4] [1, 1] : tensor<1x4xf16> into tensor<16x16xf16>
                  scf.yield %inserted_slice : tensor<16x16xf16>
                } {unroll_loop}
                iree_gpu.yield %27 : tensor<16x16xf16>
              } : tensor<16x16xf16>
              %15:3 = affine.delinearize_index %arg4 into (4, 16) : index, index, index
              %16 = iree_codegen.index_hint %15#1(#iree_gpu.lane_constant<16>) : index
              %17 = iree_codegen.index_hint %15#2(#iree_gpu.lane_increment<16, aligned>) : index
              %18 = affine.linearize_index disjoint [%16, %c0] by (4, 4) : index
              %19 = affine.linearize_index disjoint [%c0, %18] by (1, 16) : index
              %20 = affine.linearize_index disjoint [%c0, %17] by (1, 16) : index
              %21 = tensor.empty() : tensor<1x1x4x1xf32>
              %expanded_0 = tensor.expand_shape %14 [[0, 1], [2, 3]] output_shape [1, 16, 1, 16] : tensor<16x16xf16> into tensor<1x16x1x16xf16>
              %extracted_slice = tensor.extract_slice %expanded_0[0, %18, 0, %17] [1, 4, 1, 1] [1, 1, 1, 1] : tensor<1x16x1x16xf16> to tensor<1x4x1x1xf16>
              %expanded_1 = tensor.expand_shape %13 [[0, 1], [2, 3]] output_shape [1, 16, 1, 16] : tensor<16x16xf16> into tensor<1x16x1x16xf16>
              %extracted_slice_2 = tensor.extract_slice %expanded_1[0, %17, 0, %18] [1, 1, 1, 4] [1, 1, 1, 1] : tensor<1x16x1x16xf16> to tensor<1x1x1x4xf16>
              %22 = tensor.empty() : tensor<1x1x1x4xf16>
              %transposed = linalg.transpose ins(%extracted_slice_2 : tensor<1x1x1x4xf16>) outs(%22 : tensor<1x1x1x4xf16>) permutation = [0, 2, 1, 3] 
              %transposed_3 = linalg.transpose ins(%extracted_slice : tensor<1x4x1x1xf16>) outs(%22 : tensor<1x1x1x4xf16>) permutation = [0, 2, 3, 1] 
              %23 = linalg.fill ins(%cst : f32) outs(%21 : tensor<1x1x4x1xf32>) -> tensor<1x1x4x1xf32>
              %24 = iree_codegen.inner_tiled ins(%transposed, %transposed_3) outs(%23) <indexing_maps = [#map2, #map3, #map4], iterator_types = [#linalg.iterator_type<parallel>, #linalg.iterator_type<parallel>, #linalg.iterator_type<reduction>], kind = #iree_gpu.mma_layout<MFMA_F32_16x16x16_F16>, semantics = #iree_gpu.mma_semantics<distributed = true, opaque = true>> {lowering_config = #iree_gpu.lowering_config<{mma_kind = #iree_gpu.mma_layout<MFMA_F32_16x16x16_F16>, promote_operands = [0, 1], reduction = [0, 0, 1], subgroup = [1, 1, 0], workgroup = [16, 16, 0]}>} : tensor<1x1x1x4xf16>, tensor<1x1x1x4xf16> into tensor<1x1x4x1xf32>
              %25 = tensor.empty() : tensor<1x4x1x1xf32>
              %transposed_4 = linalg.transpose ins(%24 : tensor<1x1x4x1xf32>) outs(%25 : tensor<1x4x1x1xf32>) permutation = [0, 2, 1, 3] 
              %extracted_slice_5 = tensor.extract_slice %expanded[0, %18, 0, %17] [1, 4, 1, 1] [1, 1, 1, 1] : tensor<1x16x1x16xf32> to tensor<1x4x1x1xf32>
              %26 = linalg.copy ins(%transposed_4 : tensor<1x4x1x1xf32>) outs(%extracted_slice_5 : tensor<1x4x1x1xf32>) -> tensor<1x4x1x1xf32>
              %collapsed = tensor.collapse_shape %26 [[0, 1], [2, 3]] : tensor<1x4x1x1xf32> into tensor<4x1xf32>
              scf.forall.in_parallel {
                tensor.parallel_insert_slice %collapsed into %arg5[%19, %20] [4, 1] [1, 1] : tensor<4x1xf32> into tensor<16x16xf32>
              }
            } {mapping = [#gpu.thread<linear_dim_2>, #gpu.thread<linear_dim_1>, #gpu.thread<linear_dim_0>]}
            scf.forall.in_parallel {
              tensor.parallel_insert_slice %12 into %arg1[0, 0] [16, 16] [1, 1] : tensor<16x16xf32> into tensor<16x16xf32>
            }
          } {mapping = [#iree_codegen.workgroup_mapping<x>]}
          iree_codegen.store_to_buffer %9, %5 : tensor<16x16xf32> into memref<16x16xf32, #amdgpu.address_space<fat_raw_buffer>>
          return
        }
        iree_codegen.dispatch_config @mm_dispatch_0_matmul_16x16x16_f16xf16xf32 {
        ^bb0(%arg0: !hal.device):
          %x, %y, %z = iree_tensor_ext.dispatch.workgroup_count_from_slice()
          iree_codegen.yield %x, %y, %z : index, index, index
        }
      }
    }
  }
  util.func public @mm(%arg0: !hal.buffer_view, %arg1: !hal.buffer_view) -> !hal.buffer_view attributes {iree.abi.stub, iree.reflection = {iree.abi.declaration = "sync func @mm(%input0: tensor<16x16xf16>, %input1: tensor<16x16xf16>) -> (%output0: tensor<16x16xf32>)"}} {
    %c0 = arith.constant 0 : index
    %c1024 = arith.constant 1024 : index
    %c512 = arith.constant 512 : index
    %c16 = arith.constant 16 : index
    %element_type_f16 = hal.element_type<f16> : i32
    %dense_row_major = hal.encoding_type<dense_row_major> : i32
    hal.buffer_view.assert<%arg0 : !hal.buffer_view> message("input0") shape([%c16, %c16]) type(%element_type_f16) encoding(%dense_row_major)
    %0 = stream.tensor.import on(#hal.device.affinity<@__device_0>) %arg0 : !hal.buffer_view -> tensor<16x16xf16> in !stream.resource<external>{%c512}
    hal.buffer_view.assert<%arg1 : !hal.buffer_view> message("input1") shape([%c16, %c16]) type(%element_type_f16) encoding(%dense_row_major)
    %1 = stream.tensor.import on(#hal.device.affinity<@__device_0>) %arg1 : !hal.buffer_view -> tensor<16x16xf16> in !stream.resource<external>{%c512}
    %result, %result_timepoint = stream.resource.alloca uninitialized on(#hal.device.affinity<@__device_0>) : !stream.resource<external>{%c1024} => !stream.timepoint
    %2 = stream.cmd.execute on(#hal.device.affinity<@__device_0>) await(%result_timepoint) => with(%0 as %arg2: !stream.resource<external>{%c512}, %1 as %arg3: !stream.resource<external>{%c512}, %result as %arg4: !stream.resource<external>{%c1024}) {
      stream.cmd.dispatch @mm_dispatch_0::@rocm_hsaco_fb::@mm_dispatch_0_matmul_16x16x16_f16xf16xf32 {
        ro %arg2[%c0 for %c512] : !stream.resource<external>{%c512},
        ro %arg3[%c0 for %c512] : !stream.resource<external>{%c512},
        wo %arg4[%c0 for %c1024] : !stream.resource<external>{%c1024}
      }
    } => !stream.timepoint
    %3 = stream.timepoint.await %2 => %result : !stream.resource<external>{%c1024}
    %4 = stream.tensor.export on(#hal.device.affinity<@__device_0>) %3 : tensor<16x16xf32> in !stream.resource<external>{%c1024} -> !hal.buffer_view
    util.return %4 : !hal.buffer_view
  }
}
