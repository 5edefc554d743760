# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#
# What weft-sim and its unit tests are both built from. Set SIM to the path of this folder.

SIM_SOURCES := $(patsubst $(SIM)/%,%, \
	$(wildcard $(addprefix $(SIM)/,*.c */*.c models/*/*.c)))
SIM_LIBS := -ldeflate

# Callbacks have the parameters of their interface, whether they need them or not.
SIM_CFLAGS := -std=gnu11 -Wall -Wextra -Werror -Wno-unused-parameter -Wshadow \
	-Wmissing-prototypes -fno-strict-aliasing -MMD -MP -D_GNU_SOURCE \
	-iquote $(SIM) -I$(SIM)/../../include -I$(SIM)/../../../include
