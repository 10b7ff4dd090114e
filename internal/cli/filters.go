package cli

import (
	"context"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"
)

func createCommand() *cobra.Command {
	var flags settingsFlags
	cmd := &cobra.Command{
		Use:   "create NAME --capacity N",
		Short: "Create an empty filter",
		Long: `Create an empty filter. Repeating the command with the same settings changes nothing.

An empty filter says "absent" to every key. If gateways ask it before its first
load, create it with --paused.`,
		Example: `  bloomery create products --capacity 100M --error-rate 1% --key-type integer --paused
  bloomery create sessions --capacity 1e6 --counting`,
		Args:              arguments(1, 1),
		ValidArgsFunction: cobra.NoFileCompletions,
	}
	flags.addAll(cmd, "how many keys to size for, such as 100M; the filter grows if it gets more",
		"answer \"maybe\" to everything until the first load commits")
	return clientCommand(cmd, func(ctx context.Context, s *session, args []string) error {
		settings, err := flags.sized()
		if err != nil {
			return err
		}
		info, created, err := s.Create(ctx, args[0], settings, flags.paused)
		if err != nil {
			return err
		}
		f := viewFilter(info)
		value := struct {
			filterView
			Created bool `json:"created"`
		}{f, created}
		if !created {
			return s.result(value, "%s exists already with these settings, and is %s", f.Name, f.state())
		}
		return s.result(value, "created %s: %s, for %s at %s, %s, %s",
			f.Name, f.Kind, counted(f.Capacity, f.KeyType+" key"), percent(f.ErrorRate), humanize.IBytes(f.MemoryBytes), f.state())
	})
}

func dropCommand() *cobra.Command {
	return clientCommand(&cobra.Command{
		Use:     "drop NAME",
		Short:   "Delete a filter and its keys",
		Example: "  bloomery drop products",
		Args:    arguments(1, 1),
	}, func(ctx context.Context, s *session, args []string) error {
		if err := s.Drop(ctx, args[0]); err != nil {
			return err
		}
		return s.result(map[string]string{"dropped": args[0]}, "dropped %s", args[0])
	})
}

func pauseCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "pause NAME",
		Short:   "Make a filter answer \"maybe\" to everything",
		Long:    "Make a filter answer an unproven \"maybe\" to everything until 'bloomery resume'. It still takes writes.",
		Example: `  bloomery pause products --reason "a backfill bypasses the filter"`,
		Args:    arguments(1, 1),
	}
	reason := cmd.Flags().String("reason", "", "why; shown with the filter while it is paused")
	return clientCommand(cmd, func(ctx context.Context, s *session, args []string) error {
		info, err := s.Pause(ctx, args[0], *reason)
		if err != nil {
			return err
		}
		return s.result(viewFilter(info), "paused %s: it answers \"maybe\" until 'bloomery resume'", args[0])
	})
}

func resumeCommand() *cobra.Command {
	return clientCommand(&cobra.Command{
		Use:   "resume NAME",
		Short: "End a pause",
		Long: `End a pause, whatever began it. You vouch that the filter holds every key:
if you are not sure, rebuild it first.`,
		Example: "  bloomery resume products",
		Args:    arguments(1, 1),
	}, func(ctx context.Context, s *session, args []string) error {
		info, err := s.Resume(ctx, args[0])
		if err != nil {
			return err
		}
		return s.result(viewFilter(info), "resumed %s", args[0])
	})
}
