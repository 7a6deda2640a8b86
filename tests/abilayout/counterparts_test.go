//go:build abi

package abilayout

import "slices"

// ownDeclarations have no counterpart in any pinned header, each for the reason given.
var ownDeclarations = map[string]string{
	"Func":         "names a function; never passed to C",
	"FFIFunc":      "names a function; never passed to C",
	"ProfilerFunc": "names a function; never passed to C",
	"Header":       "checked in each struct that embeds it",
	"Span":         "checked in each struct that has one",
	"On":           "checked for each function that takes it",
	"Get":          "checked for each function that takes it",
	"Core":         "stands for the core table, which is no extension",

	"PJRT_Gpu_Register_Custom_Call": "only nightly wheels carry its header; make test-cuda calls it on the real plugin",

	"DLMinorVersion": "the version of DLPack that we write, not the newest",

	"xlacall_object_result":    "returned by the shim to Go",
	"xlacall_load_result":      "returned by the shim to Go",
	"xlacall_compile_result":   "returned by the shim to Go",
	"xlacall_run_functions":    "passed by Go to the shim",
	"xlacall_rehearsal":        "passed by Go to the shim",
	"xlacall_library":          "xlacall's own interface to a host",
	"xlacall_handler":          "xlacall's own interface to a host",
	"xlacall_stages":           "xlacall's own interface to a host",
	"XLACALL_LIBRARY_VERSION":  "xlacall's own interface to a host",
	"XLACALL_HANDLERS":         "the shim's own limit",
	"XLACALL_HOST_UNKNOWN":     "the shim's own kinds of host",
	"XLACALL_HOST_CPU":         "the shim's own kinds of host",
	"XLACALL_HOST_ACCELERATOR": "the shim's own kinds of host",
	"XLACALL_FROM_BF16":        "names one of the shim's own conversions",
	"XLACALL_FROM_F16":         "names one of the shim's own conversions",
	"XLACALL_TO_BF16":          "names one of the shim's own conversions",
	"XLACALL_TO_F16":           "names one of the shim's own conversions",
	"XLACALL_TRAMPOLINES":      "the shim's own limit",
	"XLACALL_FLUSH_BITS":       "bits of the processor's floating-point mode",
	"XLACALL_ROUNDING_BITS":    "bits of the processor's floating-point mode",
}

// tables maps a type of function, or a constant of type Table, to the struct that holds the functions.
var tables = map[string]string{
	"FFIFunc":                     "XLA_FFI_Api",
	"ProfilerFunc":                "PLUGIN_Profiler_Api",
	"Core":                        "PJRT_Api",
	"FFIExtension":                "PJRT_FFI_Extension",
	"GPUCustomCallExtension":      "PJRT_Gpu_Custom_Call",
	"LayoutsExtension":            "PJRT_Layouts_Extension",
	"MemoryDescriptionsExtension": "PJRT_MemoryDescriptions_Extension",
	"ProfilerExtension":           "PJRT_Profiler_Extension",
	"StreamExtension":             "PJRT_Stream_Extension",
}

// heads gives our struct for what precedes a table's first slot, unless that is ExtensionHead.
var heads = map[string]string{"PJRT_Api": "APIHead", "PLUGIN_Profiler_Api": "ProfilerHead", "XLA_FFI_Api": "xlacall_ffi_api"}

// byPosition are the generic structs, whose fields stand for fields of any name.
var byPosition = []string{"On", "Get", "Span"}

// growing are the structs that state their own size and are never in an array, so that a pointer to a
// shorter or a longer one is right.
var growing = []string{"PJRT_ExecuteOptions", "PJRT_Extension_Base", "PLUGIN_Profiler_Api"}

// partial are the structs of ours that are right to stop short of XLA's oldest.
var partial = []string{"APIHead", "ProfilerHead", "xlacall_frame"}

// renamed lists the names that one thing has had.
var renamed = [][]string{
	{"XLA_FFI_Error_GetMessage", "XLA_FFI_Error_GetDetails"},
	{"XLA_FFI_TypeId_Register", "XLA_FFI_Type_Register"},
	{"XLA_FFI_ExecutionContext_Get", "XLA_FFI_InvokeContext_Get"},
	{"PJRT_FFI_TypeID_Register", "PJRT_FFI_Type_Register"},
}

func spellings(name string) []string {
	for _, suffix := range []string{"", "_Args"} {
		for _, names := range renamed {
			var all []string
			for _, n := range names {
				all = append(all, n+suffix)
			}
			if slices.Contains(all, name) {
				return all
			}
		}
	}
	return []string{name}
}

// shimStructs maps a struct of the shim's to those of XLA's that it is passed as.
var shimStructs = map[string][]string{
	"xlacall_ffi_version":        {"XLA_FFI_Api_Version"},
	"xlacall_ffi_api":            {"XLA_FFI_Api"},
	"xlacall_metadata":           {"XLA_FFI_Metadata"},
	"xlacall_frame_extension":    {"XLA_FFI_Metadata_Extension"},
	"xlacall_frame":              {"XLA_FFI_CallFrame"},
	"xlacall_buffer":             {"XLA_FFI_Buffer"},
	"xlacall_buffer_list":        {"XLA_FFI_Args", "XLA_FFI_Rets"},
	"xlacall_name":               {"XLA_FFI_ByteSpan"},
	"xlacall_scalar":             {"XLA_FFI_Scalar"},
	"xlacall_attribute_list":     {"XLA_FFI_Attrs"},
	"xlacall_error_create_args":  {"XLA_FFI_Error_Create_Args"},
	"xlacall_error_destroy_args": {"XLA_FFI_Error_Destroy_Args"},
	"xlacall_type_info":          {"XLA_FFI_TypeInfo"},
	"xlacall_type_register_args": {"XLA_FFI_Type_Register_Args"},
	"xlacall_typed_value_args":   {"XLA_FFI_ExecutionContext_Get_Args", "XLA_FFI_State_Get_Args", "XLA_FFI_State_Set_Args"},
	"xlacall_staged_state_args":  {"XLA_FFI_State_Get_Args", "XLA_FFI_State_Set_Args"},
	"xlacall_future_args":        {"XLA_FFI_Future_SetAvailable_Args", "XLA_FFI_Future_SetError_Args"},
	"xlacall_object_args":        {"PJRT_Event_Await_Args", "PJRT_Error_Message_Args"},
}

// shimFields maps the shim's names for fields to XLA's. An empty one is matched by position.
var shimFields = map[string]string{
	"size": "struct_size", "extension": "extension_start", "version": "api_version", "major": "major_version",
	"minor": "minor_version", "internal": "internal_api", "state_type": "state_type_id", "context": "ctx",
	"code": "errc", "name_size": "len", "type": "type_id", "info": "type_info", "value": "data|state|value|message|message_size",
	"element": "dtype", "count": "size", "kinds": "types", "buffers": "args|rets", "operands": "args", "results": "rets",
	"text": "ptr", "attributes": "attrs", "values": "attrs",
	"slots": "", "object": "",
}

// constants maps a constant of ours to XLA's. "slot F" is the slot of a function of the FFI, and "slots"
// their number.
var constants = map[string]string{
	"StageInstantiate":             "XLA_FFI_ExecutionStage_INSTANTIATE",
	"StagePrepare":                 "XLA_FFI_ExecutionStage_PREPARE",
	"StageInitialize":              "XLA_FFI_ExecutionStage_INITIALIZE",
	"StageExecute":                 "XLA_FFI_ExecutionStage_EXECUTE",
	"AttrArray":                    "XLA_FFI_AttrType_ARRAY",
	"AttrDictionary":               "XLA_FFI_AttrType_DICTIONARY",
	"AttrScalar":                   "XLA_FFI_AttrType_SCALAR",
	"AttrString":                   "XLA_FFI_AttrType_STRING",
	"TraitCommandBufferCompatible": "XLA_FFI_HANDLER_TRAITS_COMMAND_BUFFER_COMPATIBLE",
	"FFIHandlerRegisterSize":       "XLA_FFI_Handler_Register_Args_STRUCT_SIZE",
	"ProfilerCodeSize":             "PLUGIN_Profiler_Error_GetCode_Args_STRUCT_SIZE",
	"GPUCustomCallExtension":       "PJRT_Extension_Type_Gpu_Custom_Call",
	"ProfilerExtension":            "PJRT_Extension_Type_Profiler",
	"LayoutsExtension":             "PJRT_Extension_Type_Layouts",
	"FFIExtension":                 "PJRT_Extension_Type_FFI",
	"StreamExtension":              "PJRT_Extension_Type_Stream",
	"MemoryDescriptionsExtension":  "PJRT_Extension_Type_MemoryDescriptions",
	"StridedLayout":                "PJRT_Buffer_MemoryLayout_Type_Strides",
	"namedString":                  "PJRT_NamedValue_kString",
	"namedInt64":                   "PJRT_NamedValue_kInt64",
	"namedInt64List":               "PJRT_NamedValue_kInt64List",
	"namedFloat":                   "PJRT_NamedValue_kFloat",
	"namedBool":                    "PJRT_NamedValue_kBool",

	"DLMajorVersion":      "DLPACK_MAJOR_VERSION",
	"DLCPU":               "kDLCPU",
	"DLCUDA":              "kDLCUDA",
	"DLROCM":              "kDLROCM",
	"DLInt":               "kDLInt",
	"DLUInt":              "kDLUInt",
	"DLFloat":             "kDLFloat",
	"DLBFloat":            "kDLBfloat",
	"DLComplex":           "kDLComplex",
	"DLBool":              "kDLBool",
	"DLFloat8E3M4":        "kDLFloat8_e3m4",
	"DLFloat8E4M3":        "kDLFloat8_e4m3",
	"DLFloat8E4M3B11FNUZ": "kDLFloat8_e4m3b11fnuz",
	"DLFloat8E4M3FN":      "kDLFloat8_e4m3fn",
	"DLFloat8E4M3FNUZ":    "kDLFloat8_e4m3fnuz",
	"DLFloat8E5M2":        "kDLFloat8_e5m2",
	"DLFloat8E5M2FNUZ":    "kDLFloat8_e5m2fnuz",
	"DLFloat8E8M0FNU":     "kDLFloat8_e8m0fnu",
	"DLFloat4E2M1FN":      "kDLFloat4_e2m1fn",
	"DLReadOnly":          "DLPACK_FLAG_BITMASK_READ_ONLY",

	"XLACALL_FFI_NEWEST_MINOR":          "XLA_FFI_API_MINOR",
	"XLACALL_EXTENSION_METADATA":        "XLA_FFI_Extension_Metadata",
	"XLACALL_STAGE_INSTANTIATE":         "XLA_FFI_ExecutionStage_INSTANTIATE",
	"XLACALL_STAGE_PREPARE":             "XLA_FFI_ExecutionStage_PREPARE",
	"XLACALL_ATTRIBUTE_SCALAR":          "XLA_FFI_AttrType_SCALAR",
	"XLACALL_STAGE_EXECUTE":             "XLA_FFI_ExecutionStage_EXECUTE",
	"XLACALL_CODE_RESOURCE_EXHAUSTED":   "XLA_FFI_Error_Code_RESOURCE_EXHAUSTED",
	"XLACALL_CODE_FAILED_PRECONDITION":  "XLA_FFI_Error_Code_FAILED_PRECONDITION",
	"XLACALL_SLOT_ERROR_CREATE":         "slot XLA_FFI_Error_Create",
	"XLACALL_SLOT_ERROR_DESTROY":        "slot XLA_FFI_Error_Destroy",
	"XLACALL_SLOT_TYPE_REGISTER":        "slot XLA_FFI_Type_Register",
	"XLACALL_SLOT_USER_DATA_GET":        "slot XLA_FFI_ExecutionContext_Get",
	"XLACALL_SLOT_STATE_SET":            "slot XLA_FFI_State_Set",
	"XLACALL_SLOT_STATE_GET":            "slot XLA_FFI_State_Get",
	"XLACALL_SLOT_FUTURE_SET_AVAILABLE": "slot XLA_FFI_Future_SetAvailable",
	"XLACALL_SLOT_FUTURE_SET_ERROR":     "slot XLA_FFI_Future_SetError",
	"XLACALL_SLOT_COUNT":                "slots",
}

// versions limits a comparison, of ours with theirs, to a range of FFI minor versions.
var versions = map[[2]string][2]int64{
	// Later hosts know the four-stage form by its size, and convert it.
	{"XLA_FFI_Handler_Register", "XLA_FFI_Handler_Register_Args"}:           {1, 3},
	{"FFIHandlerRegisterSize", "XLA_FFI_Handler_Register_Args_STRUCT_SIZE"}: {1, 3},

	// The shim picks the form by the host's version.
	{"xlacall_typed_value_args", "XLA_FFI_State_Get_Args"}:  {1, 2},
	{"xlacall_typed_value_args", "XLA_FFI_State_Set_Args"}:  {1, 2},
	{"xlacall_staged_state_args", "XLA_FFI_State_Get_Args"}: {3, 99},
	{"xlacall_staged_state_args", "XLA_FFI_State_Set_Args"}: {3, 99},

	{"XLACALL_SLOT_COUNT", "slots"}:                   {1, 3},
	{"XLACALL_FFI_NEWEST_MINOR", "XLA_FFI_API_MINOR"}: {6, 99},
}
