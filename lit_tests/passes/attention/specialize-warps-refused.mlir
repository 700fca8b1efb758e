// DEFINE: %{edit} = ''
// DEFINE: %{options} =
// DEFINE: %{case} =
// DEFINE: %{refuses} = sed %{edit} %S/Inputs/loop.mlir | warploom-opt -p 'specialize-warps%{options}' --remarks -o %t 2>&1 \
// DEFINE:   | FileCheck %s --check-prefix=%{case} && not grep ttg.warp_specialize %t

// The producer would run ahead of the store.
// REDEFINE: %{edit} = 's|// INSIDE|tt.store %%count, %%i : !tt.ptr<i32>|'
// REDEFINE: %{case} = STORE
// RUN: %{refuses}
// STORE: remark: not specialised: it does more than load and compute

// REDEFINE: %{edit} = 's|// BEFORE|tt.store %%count, %%n : !tt.ptr<i32>|'
// REDEFINE: %{case} = EARLY
// RUN: %{refuses}
// EARLY: remark: not specialised: more than loads and arithmetic follows its first copies

// The maximum of a column needs the rows of both consumers.
// REDEFINE: %{edit} = -e 's/axis = 1 : i32}> (/axis = 0 : i32}> (/; s/128xf32, #ttg.slice<{dim = 1/64xf32, #ttg.slice<{dim = 0/' \
// REDEFINE:   -e 's/peak {axis = 1/peak {axis = 0/; s/128x1xf32/1x64xf32/'
// REDEFINE: %{case} = COLUMNS
// RUN: %{refuses}
// COLUMNS: remark: not specialised: a reduction runs across the warps

// The last trip reads a tile that is not copied.
// REDEFINE: %{edit} = 's/cmpi slt, %%later, %%n/cmpi slt, %%later, %%size0/'
// REDEFINE: %{case} = SKIPPED
// RUN: %{refuses}
// SKIPPED: remark: not specialised: a trip's tile may not be copied

// Each trip reads the first slot.
// REDEFINE: %{edit} = 's/tile = ttg.memdesc_index %%ring\[%%now/tile = ttg.memdesc_index %%ring[%%c0/'
// REDEFINE: %{case} = SLOT
// RUN: %{refuses}
// SLOT: remark: not specialised: which tile a trip reads cannot be told

// REDEFINE: %{edit} = 's/"ttg.num-ctas" = 1 : i32/&, ttg.maxnreg = 168 : i32/'
// REDEFINE: %{case} = LIMIT
// RUN: %{refuses}
// LIMIT: remark: not specialised: the kernel has partitions or a register limit of its own

// REDEFINE: %{edit} = ''
// REDEFINE: %{options} = {consumers=4}
// REDEFINE: %{case} = ROWS
// RUN: %{refuses}
// ROWS: remark: not specialised: it has too few rows

// REDEFINE: %{options} = {registers=240}
// REDEFINE: %{case} = REGISTERS
// RUN: %{refuses}
// REGISTERS: remark: not specialised: a consumer can have at most 232 registers
