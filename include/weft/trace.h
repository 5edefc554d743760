/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
#undef TRACE_SYSTEM
#define TRACE_SYSTEM weft

#if !defined(WEFT_TRACE_H) || defined(TRACE_HEADER_MULTI_READ)
#define WEFT_TRACE_H

#include <linux/pci.h>
#include <linux/tracepoint.h>

#define WEFT_TRACE_NAME_SIZE	24
#define WEFT_TRACE_REASON_SIZE	64

/* A firmware command has ended. What @object numbers depends on the command. */
TRACE_EVENT(weft_command,
	    TP_PROTO(const struct pci_dev *pdev, const char *name, u32 object, int err),
	    TP_ARGS(pdev, name, object, err),
	    TP_STRUCT__entry(__array(char, device, WEFT_TRACE_NAME_SIZE)
			     __array(char, name, WEFT_TRACE_NAME_SIZE)
			     __field(u32, object)
			     __field(int, err)),
	    TP_fast_assign(strscpy(__entry->device, pci_name(pdev), WEFT_TRACE_NAME_SIZE);
			   strscpy(__entry->name, name, WEFT_TRACE_NAME_SIZE);
			   __entry->object = object;
			   __entry->err = err;),
	    TP_printk("%s %s object=%#x err=%d", __entry->device, __entry->name, __entry->object,
		      __entry->err));

/* The device has reported something. @type is in the hardware's own code. */
TRACE_EVENT(weft_event,
	    TP_PROTO(const struct pci_dev *pdev, u32 vector, u64 type, u32 object),
	    TP_ARGS(pdev, vector, type, object),
	    TP_STRUCT__entry(__array(char, device, WEFT_TRACE_NAME_SIZE)
			     __field(u64, type)
			     __field(u32, vector)
			     __field(u32, object)),
	    TP_fast_assign(strscpy(__entry->device, pci_name(pdev), WEFT_TRACE_NAME_SIZE);
			   __entry->type = type;
			   __entry->vector = vector;
			   __entry->object = object;),
	    TP_printk("%s vector=%u type=%#llx object=%#x", __entry->device, __entry->vector,
		      __entry->type, __entry->object));

/* The driver has declared the device failed. */
TRACE_EVENT(weft_failure,
	    TP_PROTO(const struct pci_dev *pdev, const char *reason),
	    TP_ARGS(pdev, reason),
	    TP_STRUCT__entry(__array(char, device, WEFT_TRACE_NAME_SIZE)
			     __array(char, reason, WEFT_TRACE_REASON_SIZE)),
	    TP_fast_assign(strscpy(__entry->device, pci_name(pdev), WEFT_TRACE_NAME_SIZE);
			   strscpy(__entry->reason, reason, WEFT_TRACE_REASON_SIZE);),
	    TP_printk("%s %s", __entry->device, __entry->reason));

#endif

#undef TRACE_INCLUDE_PATH
#define TRACE_INCLUDE_PATH weft
#undef TRACE_INCLUDE_FILE
#define TRACE_INCLUDE_FILE trace
#include <trace/define_trace.h>
