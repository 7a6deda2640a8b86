package main

import (
	"archive/zip"
	"bufio"
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"runtime/debug"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/xlacall/xlacall/tests/programtest"
	"github.com/xlacall/xlacall/tests/testenv"
)

func TestACrashInXLAIsAMessage(t *testing.T) {
	p := newProcess(t, "", "check", mlir(t, `func.func @main(%x: tensor<f32>) -> tensor<f32> {
  %y = stablehlo.custom_call @TopK(%x) : (tensor<f32>) -> tensor<f32>
  return %y : tensor<f32>
}`))
	assert.Regexp(t, `^xlacall: XLA crashed while compiling the program \(Check failed.*\n$`, p.mustFail(t))
	assert.Contains(t, p.stdout.String(), "f32[]")

	p = newProcess(t, "", "run", mlir(t, `func.func @main(%x: tensor<4xf32>, %n: tensor<i32>) -> tensor<?xf32, #stablehlo.bounds<4>> {
  %y = stablehlo.set_dimension_size %x, %n, dim = 0 : (tensor<4xf32>, tensor<i32>) -> tensor<?xf32, #stablehlo.bounds<4>>
  return %y : tensor<?xf32, #stablehlo.bounds<4>>
}`), saved(t, make([]float32, 4), 4), saved(t, []int32{2e9}))
	assert.Regexp(t, `^xlacall: XLA crashed while running the program \(.*segmentation.*\n$`, p.mustFail(t))
}

func TestASlowCompilationTimesOut(t *testing.T) {
	// A million calls, once inlined.
	p := newProcess(t, "", "check", mlir(t, programtest.Chain(20, 2)), "--timeout", "3s")
	assert.Contains(t, p.mustFail(t), "gave up after 3s while compiling the program")
}

func TestAWrongCallKeepsItsStatus(t *testing.T) {
	p := newProcess(t, "", "run")
	require.Error(t, p.Run())
	assert.Equal(t, exitWrongCall, p.ProcessState.ExitCode())
	assert.Regexp(t, "^xlacall run: name a program\n", p.stderr.String())
}

func TestAnEndlessRunCanBeInterrupted(t *testing.T) {
	timeline := tempPath(t, "trace.json")
	p := newProcess(t, "", "run", "--trace", timeline, mlir(t, `func.func @main(%start: tensor<f32>) -> tensor<f32> {
  %t = stablehlo.after_all : !stablehlo.token
  %u = stablehlo.custom_call @xlacall_callback(%t) {api_version = 4 : i32, has_side_effect = true, backend_config = {name = "started"}}
    : (!stablehlo.token) -> !stablehlo.token
  %0:2 = stablehlo.while(%y = %start, %v = %u) : tensor<f32>, !stablehlo.token cond {
    %more = stablehlo.compare LE, %y, %start : (tensor<f32>, tensor<f32>) -> tensor<i1>
    stablehlo.return %more : tensor<i1>
  } do {
    %z = stablehlo.cosine %y : tensor<f32>
    stablehlo.return %z, %v : tensor<f32>, !stablehlo.token
  }
  return %0#0 : tensor<f32>
}`), saved(t, []float32{2}))
	p.Stderr = nil
	pipe, err := p.StderrPipe()
	require.NoError(t, err)
	require.NoError(t, p.Start())
	messages := bufio.NewScanner(pipe)
	messages.Scan()
	require.Contains(t, messages.Text(), "started")
	require.NoError(t, p.Process.Signal(os.Interrupt))
	messages.Scan()
	assert.Equal(t, "xlacall: interrupted while running the program", messages.Text())
	require.Error(t, p.Wait())
	assert.Equal(t, exitFailed, p.ProcessState.ExitCode())
	assert.Equal(t, 1, slicesIn(t, timeline)[compiling])
}

// largeResults gives a small result and then one of 128 MB.
const largeResults = `func.func @main() -> (tensor<2xi32>, tensor<32000000xi32>) {
  %0 = stablehlo.iota dim = 0 : tensor<2xi32>
  %1 = stablehlo.iota dim = 0 : tensor<32000000xi32>
  return %0, %1 : tensor<2xi32>, tensor<32000000xi32>
}`

func folderWithResults(t *testing.T) (dir string, contents map[string]string) {
	dir = tempPath(t, "out")
	succeeds(t, "run", mlir(t, identity("i32")), saved(t, []int32{7}), "-o", dir)
	return dir, contentsOf(t, dir)
}

// A limit on the size of files fails a write part-way, as a full disk does.
func TestAFullDiskLeavesTheEarlierResults(t *testing.T) {
	dir, before := folderWithResults(t)
	stderr := newProcess(t, "ulimit -f 100", "run", mlir(t, largeResults), "-o", dir).mustFail(t)
	assert.Regexp(t, "out1.npy: file too large\n.*earlier run", stderr)
	assert.Equal(t, before, contentsOf(t, dir))

	assert.Contains(t, newProcess(t, "exec >/dev/full", "run", mlir(t, largeResults)).mustFail(t), "no space left")
}

func TestAKilledProcessLeavesNoPartialFile(t *testing.T) {
	dir, before := folderWithResults(t)
	p := newProcess(t, "", "run", mlir(t, largeResults), "-o", dir)
	require.NoError(t, p.Start())
	require.Eventually(t, func() bool { return workerFilesIn(p.Process.Pid, dir) == 2 }, testenv.Patience(t), time.Millisecond)
	require.NoError(t, p.Process.Signal(syscall.SIGKILL))
	require.Error(t, p.Wait()) // It returns when the worker has ended too, since that shares the output.

	after := contentsOf(t, dir)
	if after["out0.npy"] == before["out0.npy"] {
		assert.Equal(t, before, after)
		return
	}
	for name := range after { // The signal came late.
		assert.Contains(t, []string{"s32[2]", "s32[32000000]"}, loadArray(t, filepath.Join(dir, name)).String())
	}
}

// workerFilesIn counts the files that the children of a process have open in dir.
func workerFilesIn(supervisor int, dir string) (n int) {
	lists, _ := filepath.Glob(fmt.Sprintf("/proc/%d/task/*/children", supervisor))
	for _, list := range lists {
		children, _ := os.ReadFile(list)
		for child := range strings.FieldsSeq(string(children)) {
			links, _ := filepath.Glob("/proc/" + child + "/fd/*")
			for _, link := range links {
				if target, _ := os.Readlink(link); strings.HasPrefix(target, dir+"/") {
					n++
				}
			}
		}
	}
	return n
}

func TestLimitsUnderACap(t *testing.T) {
	var bomb bytes.Buffer
	writer := zip.NewWriter(&bomb)
	_, err := writer.CreateRaw(&zip.FileHeader{Name: "../x.npy", Method: zip.Deflate, UncompressedSize64: 10 << 30})
	require.NoError(t, err)
	require.NoError(t, writer.Close())
	huge := file(t, "huge.mlir", "")
	require.NoError(t, os.Truncate(huge, 5<<30))
	program := serialized(t, identity("f32"))

	for want, args := range map[string][]string{
		`claims f32\[274877906944\].*the program takes 1 input`: {program, rawArray(t, 1, "<f4", "False", "(274877906944,)")},
		`archive expands to over`:                               {program, file(t, "bomb.npz", bomb.Bytes())},
		`/dev/zero: `:                                           {program, "/dev/zero"},
		`over 256 MiB, the limit`:                               {"/dev/zero"},
		`has 5368709120 bytes, and the limit`:                   {huge},
		`nest more than`:                                        {mlir(t, programtest.Nested(1000))},
		`65 dimensions, and the limit is 64`:                    {mlir(t, identity(strings.Repeat("1x", 65)+"f32"))},
		`device`:                                                {mlir(t, identity("f32")), "--replicas", "4000000000", "--devices", "2"},
		`(?i)out of memory`:                                     {mlir(t, strings.ReplaceAll(largeResults, "32000000", "32000000000"))},
	} {
		limits := "ulimit -t 30; ulimit -d 2000000"
		if build, _ := debug.ReadBuildInfo(); slices.Contains(build.Settings, debug.BuildSetting{Key: "-race", Value: "true"}) {
			limits = "ulimit -t 60; ulimit -d 8000000" // Its shadow memory counts too.
		}
		assert.Regexp(t, want, newProcess(t, limits, append([]string{"run"}, args...)...).mustFail(t))
	}
}
