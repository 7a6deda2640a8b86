// Package heap returns the C allocator's free memory to the operating system.
package heap

import _ "github.com/xlacall/xlacall/internal/cshim/needcgo" // Explains a build without cgo.
