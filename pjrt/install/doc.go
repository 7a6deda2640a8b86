// Package install fetches a PJRT plugin, verifies it, and puts it where pjrt.NewClient looks. It
// is the only package of xlacall that downloads anything, and "xlacall install" is a thin layer
// over it.
//
// # Sources
//
// Each plugin comes from one pinned Python wheel. [Plugin] asks pip for it, so the user's index,
// mirror and proxy settings apply. With [From] it takes the wheel from a path or a URL, and needs
// no Python. Either way the wheel's SHA-256 must be the pinned one before anything is unpacked.
//
// The CUDA plugin also needs libraries of NVIDIA's. [WithLibraries] installs them in the same way.
//
// # The cache
//
// Plugins go under $XLACALL_CACHE, or else under xlacall in the user's cache folder. A plugin
// appears there whole or not at all. Any number of processes may install at once.
//
// A plugin that is there already is not written again, unless it is cut short. A download that is wrong, or whose
// server sends nothing for two minutes, is removed, and so are the files of an installation that is canceled or fills
// the disk. Those of a process that was killed are removed by the next installation. Only the needed entries of a
// wheel are unpacked, and never under the names that it gives them.
package install
