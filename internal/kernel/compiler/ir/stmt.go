package ir

import (
	"go/token"

	"github.com/xlacall/xlacall/internal/kernel/manifest"
)

// Stmt is a statement: a pointer to one of the types that embed stmt.
type Stmt interface{ isStmt() }

type stmt struct{}

func (stmt) isStmt() {}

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
	Pos                       token.Position
}

// Check ends the kernel with a fault unless Index is below Limit. Both are I64 and compared as unsigned.
type Check struct {
	stmt
	Index, Limit Expr
	Site         int // in Program.Sites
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
	Note  string // for a comment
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
}

// Call calls a function that is not Pure, and defines Results.
type Call struct {
	stmt
	Func    *Func
	Args    []Expr
	Results []*Var
}

// Func is a function of scalars. A Go function that takes slices or arrays is expanded where it is called.
type Func struct {
	Name   string
	Pos    token.Position
	Params []*Var
	Body   []Stmt
	// Results are evaluated after the body, in its scope.
	Results []Expr
	CanFail bool
	Fast    bool
}

// Pure reports whether a call is an expression.
func (f *Func) Pure() bool { return !f.CanFail && len(f.Results) == 1 }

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
	CanFail bool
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
	// Written is the number of elements that each member has in a kernel's result, and otherwise nil.
	Written Expr
}

// Program is all the compiled code of a package. A function comes after those that it calls.
type Program struct {
	Funcs   []*Func
	Entries []*Entry
	Sites   []manifest.Site
}

// Reduction is a variable that a loop only combines with other values, in any order.
type Reduction struct {
	Var  *Var
	Code Code
}
