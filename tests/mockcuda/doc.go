package mockcuda

import _ "github.com/xlacall/xlacall/internal/cshim/needcgo" // Explains a build without cgo.
