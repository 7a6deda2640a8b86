package ir

import (
	"go/token"

	"github.com/xlacall/xlacall/internal/kernel/manifest"
)

// Stmt is a statement: a pointer to one of the types that embed stmt.
type Stmt interface {
	// Line returns the place where the statement keeps its Go line, which may be zero.
	Line() *Line
}

// Line is a line of a Go file.
type Line struct {
	File   string
	Number int
}

type stmt struct{ line Line }

func (s *stmt) Line() *Line { return &s.line }

// Assign sets a Scalar or a Pointer.
type Assign struct {
	stmt
	Var   *Var
	Value Expr
	// Define says that the variable starts here, and lasts to the end of the list of statements.
	Define bool
}

// Declare starts an Array.
type Declare struct {
	stmt
	Var *Var
	// Junk says that the elements need not be zero.
	Junk bool
	// InArena says that the array lasts until a [Release], and not only to the end of the list of statements. Site
	// is the fault if the arena has no room. Until the pass "place", any array lasts for as long as it is used.
	InArena bool
	Site    *manifest.Site
}

// Mark defines an Addr as the start of the arena's free part.
type Mark struct {
	stmt
	Var *Var
}

// Release gives back all that the arena has handed out since a [Mark].
type Release struct {
	stmt
	Mark Expr
}

// Refusal stands for Go code that cannot be compiled. It is an error only if it is still there after simplification.
type Refusal struct {
	stmt
	// Cause is empty if it has turned out that there is none.
	Cause *string
	Pos   token.Position
	// Within names the function, so that one cause is reported once there.
	Within string
	Chain  []Step
}

// Step is one call on the way from a function to a statement that was inlined into it.
type Step struct {
	Pos    token.Position
	Callee string
}

// Store writes an element.
type Store struct {
	stmt
	Base         *Var
	Index, Value Expr
	// Atomic is Add, Min or Max if Value is combined with the element in one indivisible step.
	Atomic Code
	// Old, if it is set, is defined as what the element was before an atomic step.
	Old *Var
	Pos token.Position
}

// Move copies Count elements, which may overlap, or clears them if From is nil.
type Move struct {
	stmt
	To, From                  *Var
	ToIndex, FromIndex, Count Expr
	// Layout is that of the values that are copied, if the elements are Raw.
	Layout *Layout
	Pos    token.Position
}

// Check ends the kernel with a fault unless Index is below Limit. Both are I64 and compared as unsigned.
type Check struct {
	stmt
	Index, Limit Expr
	Site         *manifest.Site
}

// Fail returns a check that always fails.
func Fail(site *manifest.Site) Stmt { return &Check{Index: Index(0), Limit: Index(0), Site: site} }

// Fails reports whether s is a check that cannot pass.
func Fails(s Stmt) bool {
	check, ok := s.(*Check)
	if !ok {
		return false
	}
	index, constantIndex := check.Index.(Const)
	limit, constantLimit := check.Limit.(Const)
	return constantIndex && constantLimit && index.Bits >= limit.Bits
}

// If is a branch.
type If struct {
	stmt
	Cond       Expr
	Then, Else []Stmt
	// Rare says that vector code may leave Then to scalar code.
	Rare bool
}

// Label names the end of a [Block].
type Label struct{ Name string }

// Block is a list of statements that an [Exit] can leave.
type Block struct {
	stmt
	Label *Label
	Body  []Stmt
	// Note, if it is set, describes the block, which is a vector form that may be skipped.
	Note string
	// Spread, if it is set, says that cores may share the block's work.
	Spread *Spread
}

// Exit goes to the end of an enclosing [Block].
type Exit struct {
	stmt
	Label *Label
}

// Loop repeats its body until an [Exit] leaves it.
type Loop struct {
	stmt
	Body []Stmt
	Pos  token.Position
	// Bounded says that the loop is sure to end soon enough, and Polls that it ends if the call is canceled.
	Bounded, Polls bool
}

// For runs its body with the I64 Var at each value from Lo to below Hi. The body changes none of them.
type For struct {
	stmt
	Var    *Var
	Lo, Hi Expr
	Body   []Stmt
	Pos    token.Position
	// Distance, if it is set, is a simpler form of Hi for proofs. It differs only if it is negative or wraps.
	Distance Expr
	// Steps are variables that are 0 when the members of a batch share an operand, as they often do.
	Steps []*Var
	// Vector says that no iteration touches memory that another writes, and Scalar that the C compiler
	// should not vectorize the loop.
	Vector, Scalar bool
	// Short says that counting is a large part of the loop's work.
	Short bool
	// Bounded and Polls are as in a [Loop].
	Bounded, Polls bool
}

// Call calls a function, and defines Results.
type Call struct {
	stmt
	Func    *Func
	Args    []Expr
	Results []*Var
	// Chain ends with this call, unless the compiler added it.
	Chain []Step
	// Held says that the function's rule has been applied, so that the call itself has no derivative.
	Held bool
}

// Func is a function of scalars.
type Func struct {
	Name   string
	Pos    token.Position
	Params []*Var
	Body   []Stmt
	// Results are evaluated after the body, in its scope.
	Results []Expr
	Fast    bool
	// Inexact says that the Go function may round differently.
	Inexact bool
	// Targets, if it is not nil, says that the body only passes the other parameters on to the function that the
	// first one picks.
	Targets map[int64]*Func
	// Rule is set only until derivatives are taken. Such a function is not inlined.
	Rule *Rule
	// Recursive says that it can call itself, and TooDeep is the fault if the stack then has no room.
	Recursive bool
	TooDeep   *manifest.Site
	Needs
}

// Needs is what a function, with all that it calls, asks of its caller and of the run time.
type Needs struct {
	CanFail, Allocates, Recurses, Polls bool
	// Links says that it reads a table of addresses.
	Links     bool
	Variables []*Shared
}

// Thread reports whether the code needs an xk_thread.
func (n Needs) Thread() bool { return n.CanFail || len(n.Variables) > 0 }

// Shared is a package variable that stays in the Go program.
type Shared struct {
	manifest.Variable
	// Data is the variable's memory or, with Len and Cap, its elements if it is a slice.
	Data, Len, Cap *Var
}

// Entry is what the run time calls: one directive's function, for one choice of types, on a range of
// members or indices.
type Entry struct {
	Name   string
	Pos    token.Position
	Lo, Hi *Var
	Args   []Arg
	// Operands is how many of the first Args are a kernel's operands.
	Operands int
	Body     []Stmt
	Fast     bool
	// Inexact says that the Go function may round differently.
	Inexact bool
	Needs
	// Loop is the statement of Body that goes from Lo to Hi.
	Loop *For
}

// Arg holds the variables that take the fields of one xk_arg. Any may be nil.
type Arg struct {
	Data, Step *Var
	// Len also holds the value of a scalar, and then has its type.
	Len *Var
	// Dimension says that the scalar is the size of an axis.
	Dimension bool
	// Size is Len as a product of dimensions, if the function has them all.
	Size Expr
	// Count is the number of elements that each member of a kernel has in Data.
	Count Expr
	// Parts is 2 if the numbers that Len and Step count are complex.
	Parts int
	// Written is the number of elements that each member has in a kernel's result, and otherwise nil.
	Written Expr
	// Changed says that the entry may write to Data.
	Changed bool
}

// Program is all the compiled code of a package. After [Program.Link], a function comes after
// those that it calls, recursion aside.
type Program struct {
	Funcs   []*Func
	Entries []*Entry
}

// Reduction is a variable that a loop only combines with other values.
type Reduction struct {
	Var *Var
	// Code is Add, Mul, Min, Max, And, Or or Xor.
	Code Code
	// Compare, if it is set, says that the loop has "if x Compare v { v = x }", which is not quite Min or Max of floats.
	Compare Code
}

// Combine returns the statement that joins a value into the variable, as the loop does.
func (r Reduction) Combine(value Expr) Stmt {
	if r.Compare != "" {
		return When(New(r.Compare, value, r.Var), Set(r.Var, value))
	}
	return Set(r.Var, New(r.Code, r.Var, value))
}
