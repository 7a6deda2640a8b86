// Package npy reads and writes NumPy's .npy and .npz files as pjrt host arrays.
//
// # Reading
//
// [Load] takes a file of either kind. [Read] and [ReadArchive] take other sources. Format versions
// 1 to 3, Fortran order, either byte order and compressed archives are all read, and the result is
// always row-major, in this machine's byte order, and aligned for a zero-copy upload. Pickled,
// structured, string and time arrays are refused. NumPy saves bfloat16 and its like as untyped
// bytes, which [RawAs] reads.
//
// # Writing
//
// [Write] and [WriteArchive] write to a stream. [Save] and [SaveArchive] replace a file whole or
// not at all. They write the types that NumPy lacks as it does, as untyped bytes: see [Supports].
//
// # Limits
//
// One call reads at most 16 GiB of array data unless [MaxBytes] says otherwise. A header may have
// 1 MiB, an array [pjrt.MaxRank] dimensions, and an archive 100,000 arrays. A header's claim is
// not trusted: memory for an array is taken only after a sixteenth of its data has arrived. The
// names in an archive are never used as paths.
package npy
