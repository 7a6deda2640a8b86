package pjrt

import (
	"context"
	"crypto/sha256"
	"fmt"
	"io"
	"os"
	"path/filepath"

	"github.com/xlacall/xlacall/internal/atomicfile"
	"github.com/xlacall/xlacall/internal/program/envelope"
)

// CompileCached is [Client.Compile] with a cache of executables in the folder dir, which it creates. Several
// processes may share the folder. Nothing is ever removed from it, and it may be emptied at any time.
//
// An entry is used only for the same program, compile options, XLA_FLAGS, plugin file, processor and devices. One
// that is damaged or does not load is compiled again and replaced. If the new entry cannot be written, that is an
// error. Entries are machine code, so only those whom you trust should be able to write to dir.
func (c *Client) CompileCached(ctx context.Context, dir string, program []byte, opts ...CompileOption) (*Executable, error) {
	e, err := c.compileCached(ctx, dir, program, opts)
	return e, during("compile", err)
}

func (c *Client) compileCached(ctx context.Context, dir string, code []byte, opts []CompileOption) (*Executable, error) {
	h, err := c.holdToLoad(ctx)
	if err != nil {
		return nil, err
	}
	defer h.Release()
	if dir == "" {
		return nil, Errorf(InvalidArgument, "the cache's folder has no name")
	}
	job, err := newCompilation(ctx, code, opts, c.platform, collect(c.allDevices, (*Device).ID))
	if err == nil {
		err = c.checkOwns(job.assigned)
	}
	if err != nil {
		return nil, err
	}
	key, err := c.cacheKey(job.source.Code, job.encode(job.source))
	if err != nil {
		return nil, fmt.Errorf("cache: %w", err)
	}
	path := filepath.Join(dir, key+".xlaexe")
	if data, err := os.ReadFile(path); err == nil {
		if e, err := c.Deserialize(ctx, data, Defaults(job.defaults...)); err == nil {
			return e, nil
		}
	}
	if err := os.MkdirAll(dir, 0o777); err != nil {
		return nil, fmt.Errorf("cache: %w", err)
	}
	e, err := buildUnlessCanceled(ctx, job, c.build)
	if err != nil {
		return nil, err
	}
	if err := store(path, e); err != nil {
		_ = e.Close() // The first error is the one to report.
		return nil, fmt.Errorf("cache: %w", err)
	}
	return e, nil
}

func store(path string, e *Executable) error {
	data, err := e.Serialize()
	if err != nil {
		return err
	}
	return atomicfile.Write(path, func(w io.Writer) error {
		_, err := w.Write(data)
		return err
	})
}

// cacheKey digests all that decides what the compiler makes of a program.
func (c *Client) cacheKey(code, options []byte) (string, error) {
	// Two builds of a plugin can state the same versions, and a digest of one would take longer than a compilation.
	plugin, err := os.Stat(c.plugin.path)
	if err != nil {
		return "", err
	}
	flags := os.Getenv("XLA_FLAGS")
	if flags != "" && namesFile(flags) {
		content, err := os.ReadFile(flags)
		if err != nil {
			return "", err
		}
		flags = string(content)
	}
	digest := sha256.New()
	fmt.Fprintf(digest, "%#v %d %d %q %q %q\n", c.origin(), plugin.Size(), plugin.ModTime().UnixNano(), envelope.CPUFeatures(), flags, options)
	for _, d := range c.allDevices {
		fmt.Fprintf(digest, "%d %q %v\n", d.ID(), d.description.Kind, d.description.Attributes["compute_capability"])
	}
	fmt.Fprintf(digest, "%x", sha256.Sum256(code))
	return fmt.Sprintf("%x", digest.Sum(nil)), nil
}
